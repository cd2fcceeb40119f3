/* The stalls that are kept, and what they mean for other threads. stalls.h finds them. */
#pragma once

#include "analyzer/threads/threads.h"
#include "analyzer/threads/waits.h"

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

#define STALLS_MAX 32

/* Oldest first. It also has long turns that are not yet known to have held anyone up. */
struct stall_list {
	size_t count;
	struct stall all[STALLS_MAX];
};

static inline uint64_t stall_length(const struct stall *stall)
{
	return stall->end_ns - stall->start_ns;
}

static inline bool stall_holds_others(const struct stall *stall)
{
	return stall->stops_world || stall->held_threads;
}

static inline void stall_count(struct analyzer *analyzer, const struct stall *stall)
{
	analyzer->run[RUN_STALLS]++;
	analyzer->run[RUN_STALLED_NS] += stall_length(stall);
}

/* Events that came late make a turn look longer than it was. */
static inline bool is_stalling(const struct analyzer *analyzer, const struct traced_thread *thread)
{
	return thread->state == THREAD_RUNNING && !thread->native &&
	       is_long_turn(analyzer, thread) && !thread_is_manager(thread) &&
	       analyzer->late_until_ns < thread->waiting_since_ns && !analyzer->opts.matching_only;
}

static inline uint64_t cpu_wait_in_turn(const struct cap *cap)
{
	return cap->read_turn_ns == cap->running->waiting_since_ns ? cap->turn_cpu_wait_ns : 0;
}

/* The runtime, on that capability, ends the thread's long wait for a timer or for I/O. */
void stalls_on_wakeup(struct analyzer *analyzer, const struct cap *cap,
		      const struct traced_thread *thread);

void stalls_on_cpu_time(struct analyzer *analyzer, struct cpu_time_fields reading);

/* For how long, since then, another thread has stalled the program. */
uint64_t stalls_overlap_ns(const struct analyzer *analyzer, const struct traced_thread *thread,
			   uint64_t from_ns);
