/*
 * GHC can stop a thread only where it allocates. One that is in an unsafe foreign call, or in a
 * loop that does not allocate, keeps its capability. That is a stall if other threads wait for that
 * capability, or if a collection does, which stops them all.
 */
#pragma once

#include "analyzer/state.h"

struct stall {
	uint64_t start_ns, end_ns;
	uint64_t end_clock_ns; /* gc_pause_clock() then */
	uint64_t cpu_wait_ns;  /* of all the process's threads, in the readings that overlap it */
	struct waker by;
	struct stall_place place;
	uint32_t held_threads;
	uint16_t cap;
	bool stops_world, is_open;
};

/* The running Haskell thread has not stopped for SLOW. */
static inline bool is_long_turn(const struct analyzer *analyzer, const struct traced_thread *thread)
{
	return analyzer->now_ns - thread->waiting_since_ns >= analyzer->opts.slow_ns;
}

/* A span ends during a long turn. It has been settled. */
void stalls_on_span_end(struct analyzer *analyzer, const struct span *span);

/* A long turn ends. */
void stalls_on_turn_end(struct analyzer *analyzer, struct traced_thread *thread);

/* A collection starts, which was asked for then. */
void stalls_on_sync(struct analyzer *analyzer, uint64_t requested_ns);

/* The runtime, on that capability, ends the thread's long wait for a timer or for I/O. */
void stalls_on_wakeup(struct analyzer *analyzer, const struct cap *cap,
		      const struct traced_thread *thread);

void stalls_on_cpu_time(struct analyzer *analyzer, struct cpu_time_fields reading);

/* For how long, since then, another thread has stalled the program. */
uint64_t stalls_overlap_ns(const struct analyzer *analyzer, const struct traced_thread *thread,
			   uint64_t from_ns);

/* Calls `take` for the longest that ended since then or still last. Spans have been settled. */
void stalls_for_longest(struct analyzer *analyzer, uint64_t from_ns,
			void (*take)(void *context, const struct stall *stall), void *context);

void stalls_finish(struct analyzer *analyzer);
