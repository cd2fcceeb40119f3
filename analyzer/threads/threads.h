/* What each thread is doing, and for how long it has done each thing. */
#pragma once

#include "analyzer/notify.h"

#define THREAD_LABEL_MAX 256

/* Adds a thread at its first mention. NULL when memory runs out. */
struct traced_thread *threads_add(struct analyzer *analyzer, uint32_t id, bool native);

/* A thread for one request that is apart: see spans/requests.h. It goes when that span ends. */
struct traced_thread *threads_add_stand_in(struct analyzer *analyzer, struct traced_thread *owner);

/* Whether it is shown as a native thread. */
static inline bool thread_is_shown_native(const struct traced_thread *thread)
{
	return thread->is_stand_in ? thread->stands_for_native : thread->native;
}

static inline struct traced_thread *threads_find(const struct analyzer *analyzer, uint32_t id,
						 bool native)
{
	return map_get(&analyzer->threads.by_key, thread_key(id, native));
}

/* threads_find(), with a cache in front. */
static ALWAYS_INLINE struct traced_thread *threads_find_recent(struct analyzer *analyzer,
							       uint32_t id, bool native)
{
	struct traced_thread **recent = &analyzer->threads.recent[id % (1 << RECENT_BITS)];

	if (unlikely(!*recent || (*recent)->id != id || (*recent)->native != native))
		*recent = threads_find(analyzer, id, native);
	return *recent;
}

static inline struct traced_thread *threads_get(struct analyzer *analyzer, uint32_t id, bool native)
{
	struct traced_thread *thread = threads_find_recent(analyzer, id, native);

	return likely(thread) ? thread : threads_add(analyzer, id, native);
}

/* NULL for a Haskell thread that has finished: GHC can still run, wake and label it. */
static ALWAYS_INLINE struct traced_thread *threads_get_unfinished(struct analyzer *analyzer,
								  uint32_t id)
{
	struct traced_thread *thread = threads_find_recent(analyzer, id, false);

	if (likely(thread) || analyzer->threads.finished[id % FINISHED_MEMORY] == id + 1)
		return thread;
	analyzer->flags |= SNAPSHOT_HAS_SCHEDULER;
	return threads_add(analyzer, id, false);
}

/* The thread gets a delta in this interval. */
static inline void thread_touch(struct analyzer *analyzer, struct traced_thread *thread)
{
	if (unlikely(!thread->in_interval.next))
		cds_list_add_tail(&thread->in_interval, &analyzer->threads.in_interval);
}

/* A thread is in a span also while only a stand-in holds one for it. */
static inline void thread_settle_stand_ins(struct analyzer *analyzer, struct traced_thread *thread)
{
	if (thread->top)
		return;
	if (thread->stand_ins)
		thread->figures[THREAD_SPAN_NS] += analyzer->now_ns - thread->top_since_ns;
	thread->top_since_ns = analyzer->now_ns;
}

/* Brings the thread's times up to now. */
static ALWAYS_INLINE void thread_settle(struct analyzer *analyzer, struct traced_thread *thread)
{
	uint64_t passed_ns = analyzer->now_ns - thread->since_ns;
	uint64_t stopped_ns = gc_pause_clock(analyzer);

	if (thread->state == THREAD_RUNNING) {
		/* A native thread's figure is its time in spans, and it has no capability. */
		passed_ns = thread->native ? 0 : passed_ns;
		thread->figures[THREAD_RUN_NS] += passed_ns;
		thread->cap->figures[CAP_RUN_NS] += passed_ns;
	} else if (thread->state == THREAD_RUNNABLE) {
		thread->waited_ns[WAIT_GC] += stopped_ns - thread->stopped_mark_ns;
		thread->waited_ns[WAIT_RUNNABLE] +=
			passed_ns - (stopped_ns - thread->stopped_mark_ns);
	} else if (thread->state == THREAD_BLOCKED ||
		   (thread->state == THREAD_FINISHED && !thread->native)) {
		thread->waited_ns[WAIT_BLOCKED] += passed_ns;
	} else if (thread->state == THREAD_FOREIGN) {
		thread->waited_ns[WAIT_FOREIGN] += passed_ns;
		thread->figures[THREAD_FOREIGN_NS] += passed_ns;
	}
	thread->since_ns = analyzer->now_ns;
	thread->stopped_mark_ns = stopped_ns;
}

static ALWAYS_INLINE void thread_enter_state(struct analyzer *analyzer,
					     struct traced_thread *thread, enum thread_state state)
{
	notify_thread(analyzer, thread, state);
	thread->changed_ns = thread->waiting_since_ns = analyzer->now_ns;
	thread_settle(analyzer, thread);
	if (thread->state == THREAD_RUNNING)
		thread->cap->running = &thread->cap->unknown_thread;
	thread->state = state;
}

/* To any state but finished. Only a native thread may be set running. */
void thread_set_state(struct analyzer *analyzer, struct traced_thread *thread,
		      enum thread_state state);

void threads_on_label(struct analyzer *analyzer, uint32_t id, bool native, struct strview label);

/* We no longer know what runs on the capability. */
void threads_lose_cap(struct analyzer *analyzer, struct cap *cap);

/* Removes the thread from the table, and drains its last delta. */
void thread_forget(struct analyzer *analyzer, struct traced_thread *thread);

/* Frees a thread that has been forgotten, once it has no open span. */
void thread_release(struct analyzer *analyzer, struct traced_thread *thread);

void threads_notify_living(struct analyzer *analyzer);
void threads_drain(struct analyzer *analyzer);
void threads_finish(struct analyzer *analyzer);
