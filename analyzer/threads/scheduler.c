#include "analyzer/threads/scheduler.h"

#include "analyzer/spans/charges.h"
#include "analyzer/spans/spans.h"
#include "analyzer/threads/broken_deadlock.h"
#include "analyzer/threads/groups.h"
#include "analyzer/threads/stalls.h"

void scheduler_on_create(struct analyzer *analyzer, struct cap *cap, uint32_t id)
{
	struct traced_thread *thread = threads_get(analyzer, id, false);
	struct span *span = cap->running->unknown_thread ? NULL : thread_newest_span(cap->running);

	analyzer->flags |= SNAPSHOT_HAS_SCHEDULER;
	if (!thread)
		return;
	thread->known_since_ns = analyzer->now_ns;
	if (span && !thread->works_for && thread != cap->running && !analyzer->opts.matching_only) {
		thread->forked_in = span->label;
		span_add_child(analyzer, span, thread);
	}
	thread_enter_state(analyzer, thread, THREAD_RUNNABLE);
	thread->cap = cap;
}

void scheduler_on_run(struct analyzer *analyzer, struct cap *cap, uint32_t id)
{
	struct traced_thread *thread = threads_get_unfinished(analyzer, id);

	if (unlikely(analyzer->is_pausing))
		gc_on_resume(analyzer, cap);
	if (unlikely(cap->running != &cap->unknown_thread))
		threads_lose_cap(analyzer, cap);
	if (!thread)
		return;
	if (unlikely(thread_is_waiting(thread)) && !analyzer->opts.matching_only) {
		if (thread->state == THREAD_BLOCKED) {
			deadlocks_on_kill(analyzer, thread);
			waits_on_end(analyzer, thread, NULL);
		} else {
			waits_on_return(analyzer, thread);
		}
	}
	thread->early_wakeup_ns = 0;
	thread_enter_state(analyzer, thread, THREAD_RUNNING);
	thread->cap = cap;
	cap->running = thread;
	cap->latest_id = id;
	thread_touch(analyzer, thread);
}

void scheduler_finish_thread(struct analyzer *analyzer, struct traced_thread *thread)
{
	thread_enter_state(analyzer, thread, THREAD_FINISHED);
	thread->figures[THREAD_FINISHED_NS] = analyzer->now_ns + 1;
	if (!thread->native)
		analyzer->threads.finished_ns = analyzer->now_ns;
	if (thread->top)
		settle_top(analyzer, thread, false);
	thread_forget(analyzer, thread);
	if (thread->top)
		spans_orphan(analyzer, thread);
	else
		thread_release(analyzer, thread);
}

void scheduler_finish_haskell(struct analyzer *analyzer)
{
	struct buffer ids = {0};
	struct traced_thread *thread;

	for (size_t at = 0; (thread = map_next(&analyzer->threads.by_key, &at));) {
		if (!thread->native)
			analyzer_got(analyzer,
				     buffer_append(&ids, &thread->id, sizeof(thread->id)));
	}
	for (size_t i = 0; i < BUFFER_COUNT(&ids, uint32_t); i++) {
		if ((thread = threads_find(analyzer, BUFFER_ITEMS(&ids, uint32_t)[i], false)))
			scheduler_finish_thread(analyzer, thread);
	}
	buffer_finish(&ids);
	groups_finish(analyzer);
	memset(analyzer->threads.finished, 0, sizeof(analyzer->threads.finished));
}

void scheduler_on_stop(struct analyzer *analyzer, const struct cap *cap, uint32_t id,
		       enum stop_status status)
{
	struct traced_thread *thread = cap->running;

	if (unlikely(thread->id != id || thread->unknown_thread) &&
	    !(thread = threads_get_unfinished(analyzer, id)))
		return;
	if (unlikely(is_long_turn(analyzer, thread)))
		stalls_on_turn_end(analyzer, thread);
	settle_parent(analyzer, thread);
	thread->stop_status = status;
	if (status == STOP_FINISHED) {
		analyzer->threads.finished[id % FINISHED_MEMORY] = id + 1;
		scheduler_finish_thread(analyzer, thread);
		return;
	}
	thread_enter_state(analyzer, thread,
			   status == STOP_FOREIGN_CALL ? THREAD_FOREIGN
			   : status <= STOP_YIELD      ? THREAD_RUNNABLE
						       : THREAD_BLOCKED);
	thread->blocked_mark_ns = thread->stopped_mark_ns;
}

void scheduler_on_migration(struct analyzer *analyzer, struct migrate_thread_fields move)
{
	struct traced_thread *thread = threads_find_recent(analyzer, move.thread, false);

	if (thread && thread->state != THREAD_RUNNING)
		thread->cap = caps_at(analyzer, (uint16_t)(move.cap + 1));
}

void scheduler_on_wakeup(struct analyzer *analyzer, const struct cap *cap, uint32_t id)
{
	struct traced_thread *thread = threads_find_recent(analyzer, id, false);
	const struct traced_thread *waker = cap->running->unknown_thread ? NULL : cap->running;

	if (thread && thread->state == THREAD_BLOCKED) {
		if (!analyzer->opts.matching_only)
			waits_on_end(analyzer, thread, waker);
		thread_enter_state(analyzer, thread, THREAD_RUNNABLE);
	} else if (thread && thread->state == THREAD_RUNNING && waker && waker != thread) {
		/* The wakeup came before its stop. Its own capability will log another. */
		thread->early_waker = waker->id;
		thread->early_wakeup_ns = analyzer->now_ns;
	}
}
