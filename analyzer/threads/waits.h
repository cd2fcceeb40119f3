/* Why threads were blocked, and who ended each wait. */
#pragma once

#include <stdlib.h>

#include "analyzer/state.h"

/* A thread's label, which outlives the thread while a wait names it. */
struct thread_name {
	uint32_t references;
	uint32_t waker_number; /* in a wait's key; 0 until it has ended one */
	/* WAIT_REASON_MVAR, unless it is the runtime's timer or I/O manager. */
	enum wait_reason serves;
	struct strview text;
};

/* NULL if the text is empty, or when memory runs out. */
struct thread_name *thread_name_create(struct strview text);

static inline void thread_name_release(struct thread_name *name)
{
	if (name && !--name->references)
		free(name);
}

static inline void waker_assign(struct waker *kept, struct waker waker)
{
	if (waker.name)
		waker.name->references++;
	thread_name_release(kept->name);
	*kept = waker;
}

static inline bool thread_is_manager(const struct traced_thread *thread)
{
	return thread->name && thread->name->serves != WAIT_REASON_MVAR;
}

static inline bool thread_is_waiting(const struct traced_thread *thread)
{
	return thread->state == THREAD_BLOCKED || thread->state == THREAD_FOREIGN;
}

/* Of a wait with no known waker. With -threaded, only that tells timers and sockets from MVars. */
enum wait_reason wait_reason_so_far(const struct analyzer *analyzer, enum stop_status status);

/* The key of a DELTA_WAIT. Labels go by their index plus 1, and 0 is none. */
struct wait_key {
	uint32_t label, outermost;
	uint32_t waker; /* an enum waker_kind, or WAKER_NAMED plus an index in `waits.wakers` */
	enum wait_reason reason;
};

struct wait_key wait_key_unpack(uint64_t key);

/* The blocked thread can run again. `waker` is the thread that said so, or NULL. */
void waits_on_end(struct analyzer *analyzer, struct traced_thread *thread,
		  const struct traced_thread *waker);

/* The thread is back from a safe foreign call. */
void waits_on_return(struct analyzer *analyzer, struct traced_thread *thread);

/* Appends a delta for each wait inside a span that has not ended. */
void waits_describe_ongoing(const struct analyzer *analyzer, struct buffer *deltas);

void waits_drain(struct analyzer *analyzer);
void waits_finish(struct analyzer *analyzer);
