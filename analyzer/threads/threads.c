#include "analyzer/threads/threads.h"

#include <stdlib.h>

#include "analyzer/gc/gc.h"
#include "analyzer/history/intervals.h"
#include "analyzer/notify.h"
#include "analyzer/spans/spans.h"
#include "analyzer/threads/waits.h"
#include "base/text.h"

#define LABEL_MAX 256

static ALWAYS_INLINE void set_state(struct analyzer *analyzer, struct traced_thread *thread,
				    enum thread_state state)
{
	OBSERVE_VIEW(analyzer, thread_changing, thread, state);
	thread->changed_ns = thread->waiting_since_ns = analyzer->now_ns;
	thread_settle(analyzer, thread);
	if (thread->state == THREAD_RUNNING)
		thread->cap->running = &thread->cap->unknown_thread;
	thread->state = state;
}

void thread_set_state(struct analyzer *analyzer, struct traced_thread *thread,
		      enum thread_state state)
{
	if (state == THREAD_RUNNING && !(thread->cap = caps_get(analyzer, CAP_NONE)))
		return;
	set_state(analyzer, thread, state);
}

static void drain(struct analyzer *analyzer, struct traced_thread *thread)
{
	delta_drain(&analyzer->deltas, DELTA_THREAD, thread_key(thread->id, thread->native),
		    thread->figures, thread->name ? thread->name->text : (struct strview){0}, NULL);
	thread->drained = true;
}

static void leave_interval(struct traced_thread *thread)
{
	if (thread->in_interval.next)
		cds_list_del(&thread->in_interval);
	thread->in_interval.next = NULL;
}

/* Gives the thread its last delta. A short life that the totals would fold is folded at once. */
static void forget(struct analyzer *analyzer, struct traced_thread *thread)
{
	map_remove(&analyzer->threads, thread_key(thread->id, thread->native));
	leave_interval(thread);
	if (!thread->drained && !analyzer->window_count &&
	    thread_busy_ns(thread->figures) < analyzer->totals.fold_below_ns) {
		thread_fold(analyzer->other_threads, thread->figures);
		return;
	}
	thread->figures[THREAD_FORGOTTEN] = 1;
	drain(analyzer, thread);
	intervals_relieve(analyzer);
}

void thread_release(struct analyzer *analyzer, struct traced_thread *thread)
{
	leave_interval(thread);
	thread_name_release(thread->name);
	thread_name_release(thread->last_wait.release.by.name);
	thread->top = (void *)analyzer->spare_threads;
	analyzer->spare_threads = thread;
}

/* At the limit, lets go of the threads that have no span open and are not running. */
static void make_room(struct analyzer *analyzer)
{
	struct buffer idle = {0};
	struct traced_thread *thread;

	for (size_t at = 0; (thread = map_next(&analyzer->threads, &at));) {
		if (!thread->top && thread->state != THREAD_RUNNING)
			analyzer_got(analyzer, buffer_append(&idle, &thread, sizeof(thread)));
	}
	for (size_t i = 0; i < BUFFER_COUNT(&idle, struct traced_thread *); i++) {
		thread = BUFFER_ITEMS(&idle, struct traced_thread *)[i];
		if (!thread->native)
			analyzer->forgotten_below =
				max_u64(analyzer->forgotten_below, thread->id + 1);
		analyzer->forgotten_threads += !thread->native;
		set_state(analyzer, thread, THREAD_UNKNOWN);
		forget(analyzer, thread);
		thread_release(analyzer, thread);
	}
	buffer_finish(&idle);
}

struct traced_thread *threads_add(struct analyzer *analyzer, uint32_t id, bool native)
{
	if (analyzer->threads.count >= analyzer->limits.threads)
		make_room(analyzer);

	struct traced_thread *thread = analyzer->spare_threads;

	if (thread)
		analyzer->spare_threads = (void *)thread->top;
	else
		thread = malloc(sizeof(*thread));
	if (!thread || !map_put(&analyzer->threads, thread_key(id, native), thread)) {
		free(thread);
		return analyzer_got(analyzer, NULL);
	}
	thread->id = id;
	thread->state = THREAD_UNKNOWN;
	thread->native = native;
	thread->unknown_thread = thread->drained = false;
	thread->top = NULL;
	thread->stop_status = 0;
	thread->changed_ns = thread->waiting_since_ns = analyzer->now_ns;
	thread->name = NULL;
	thread->last_wait.release.by = (struct waker){0};
	thread->wait_total = NULL;
	thread->early_wakeup_ns = 0;
	thread->note = 0;
	thread->known_since_ns = thread->since_ns = thread->stopped_mark_ns = 0;
	thread->heard_ns = thread->blocked_mark_ns = 0;
	memset(thread->waited_ns, 0, sizeof(thread->waited_ns));
	memset(thread->figures, 0, sizeof(thread->figures));
	thread->figures[THREAD_COUNT] = native || id >= analyzer->forgotten_below;
	analyzer->forgotten_threads -=
		analyzer->forgotten_threads && !thread->figures[THREAD_COUNT];
	thread->figures[THREAD_BORN_NS] = analyzer->now_ns + 1;
	cds_list_add_tail(&thread->in_interval, &analyzer->threads_in_interval);
	return thread;
}

/* GHC can still run, wake and label a thread after it has said that it finished. */
static ALWAYS_INLINE struct traced_thread *get_unfinished(struct analyzer *analyzer, uint32_t id)
{
	struct traced_thread *thread = threads_find(analyzer, id, false);

	if (likely(thread) || analyzer->finished[id % FINISHED_MEMORY] == id + 1)
		return thread;
	analyzer->flags |= SNAPSHOT_HAS_SCHEDULER;
	return threads_add(analyzer, id, false);
}

void threads_on_create(struct analyzer *analyzer, uint32_t id)
{
	struct traced_thread *thread = threads_get(analyzer, id, false);

	analyzer->flags |= SNAPSHOT_HAS_SCHEDULER;
	if (!thread)
		return;
	thread->known_since_ns = analyzer->now_ns;
	set_state(analyzer, thread, THREAD_RUNNABLE);
}

void threads_lose_cap(struct analyzer *analyzer, struct cap *cap)
{
	if (cap->running != &cap->unknown_thread)
		set_state(analyzer, cap->running, THREAD_UNKNOWN);
}

void threads_on_run(struct analyzer *analyzer, struct cap *cap, uint32_t id)
{
	struct traced_thread *thread = get_unfinished(analyzer, id);

	if (unlikely(cap->in_gc))
		gc_on_end(analyzer, cap);
	cap->requested_ns = 0;
	if (unlikely(cap->running != &cap->unknown_thread))
		threads_lose_cap(analyzer, cap);
	if (!thread)
		return;
	if (unlikely(thread->state == THREAD_BLOCKED) && !analyzer->opts.matching_only)
		waits_on_end(analyzer, thread, NULL);
	thread->early_wakeup_ns = 0;
	set_state(analyzer, thread, THREAD_RUNNING);
	thread->cap = cap;
	cap->running = thread;
	thread_touch(analyzer, thread);
}

void thread_finish(struct analyzer *analyzer, struct traced_thread *thread)
{
	set_state(analyzer, thread, THREAD_FINISHED);
	thread->figures[THREAD_FINISHED_NS] = analyzer->now_ns + 1;
	if (thread->top)
		spans_settle_top(analyzer, thread);
	forget(analyzer, thread);
	if (thread->top)
		spans_orphan(analyzer, thread);
	else
		thread_release(analyzer, thread);
}

void threads_finish_haskell(struct analyzer *analyzer)
{
	struct buffer ids = {0};
	struct traced_thread *thread;

	for (size_t at = 0; (thread = map_next(&analyzer->threads, &at));) {
		if (!thread->native)
			analyzer_got(analyzer,
				     buffer_append(&ids, &thread->id, sizeof(thread->id)));
	}
	for (size_t i = 0; i < BUFFER_COUNT(&ids, uint32_t); i++) {
		if ((thread = threads_find(analyzer, BUFFER_ITEMS(&ids, uint32_t)[i], false)))
			thread_finish(analyzer, thread);
	}
	buffer_finish(&ids);
	analyzer->forgotten_threads = 0;
	memset(analyzer->finished, 0, sizeof(analyzer->finished));
}

void threads_on_stop(struct analyzer *analyzer, const struct cap *cap, uint32_t id,
		     enum stop_status status)
{
	struct traced_thread *thread = cap->running;

	if (unlikely(thread->id != id || thread->unknown_thread) &&
	    !(thread = get_unfinished(analyzer, id)))
		return;
	thread->stop_status = status;
	if (status == STOP_FINISHED) {
		analyzer->finished[id % FINISHED_MEMORY] = id + 1;
		thread_finish(analyzer, thread);
		return;
	}
	set_state(analyzer, thread,
		  status == STOP_FOREIGN_CALL ? THREAD_FOREIGN
		  : status <= STOP_YIELD      ? THREAD_RUNNABLE
					      : THREAD_BLOCKED);
	thread->blocked_mark_ns = thread->stopped_mark_ns;
}

void threads_on_wakeup(struct analyzer *analyzer, const struct cap *cap, uint32_t id)
{
	struct traced_thread *thread = threads_find(analyzer, id, false);
	const struct traced_thread *waker = cap->running->unknown_thread ? NULL : cap->running;

	if (thread && thread->state == THREAD_BLOCKED) {
		if (!analyzer->opts.matching_only)
			waits_on_end(analyzer, thread, waker);
		set_state(analyzer, thread, THREAD_RUNNABLE);
	} else if (thread && thread->state == THREAD_RUNNING && waker && waker != thread) {
		/* It is about to say that it is blocked, and its own capability will wake it again.
		 */
		thread->early_waker = waker->id;
		thread->early_wakeup_ns = analyzer->now_ns;
	}
}

/* The waker may be of any process. */
static void end_native_wait(struct analyzer *analyzer, struct traced_thread *thread,
			    const struct event *event)
{
	uint32_t id = load_be32(event->payload + 6);
	const struct traced_thread *known = id ? threads_find(analyzer, id, true) : NULL;

	thread->stop_status = event->payload[5];
	if (known || !id) {
		waits_on_end(analyzer, thread, known);
		return;
	}

	struct traced_thread stranger = {
		.id = id,
		.changed_ns = analyzer->now_ns,
		.name = thread_name_create(event_text(event, EVENT_NATIVE_STATE_HEAD)),
	};

	waits_on_end(analyzer, thread, &stranger);
	thread_name_release(stranger.name);
}

void threads_on_native_state(struct analyzer *analyzer, const struct event *event)
{
	struct traced_thread *thread = threads_get(analyzer, load_be32(event->payload), true);
	enum thread_state state =
		event->payload[4] <= THREAD_BLOCKED ? event->payload[4] : THREAD_UNKNOWN;

	if (!thread)
		return;
	if (thread->state == THREAD_BLOCKED && state < THREAD_BLOCKED &&
	    !analyzer->opts.matching_only)
		end_native_wait(analyzer, thread, event);
	thread_set_state(analyzer, thread, state);
	thread->stop_status = 0;
	thread->blocked_mark_ns = thread->stopped_mark_ns;
}

void threads_on_label(struct analyzer *analyzer, uint32_t id, bool native, struct strview label)
{
	struct traced_thread *thread =
		native ? threads_get(analyzer, id, true) : get_unfinished(analyzer, id);

	OBSERVE(analyzer, thread_labelled, id, native, label);
	label.size = text_cut(label.bytes, label.size, LABEL_MAX);
	if (!thread) {
		uint64_t nothing[THREAD_FIGURES] = {0};

		if (map_get(&analyzer->totals.rows[DELTA_THREAD], id) ||
		    !analyzer->totals.fold_below_ns)
			delta_drain(&analyzer->deltas, DELTA_THREAD, id, nothing, label, NULL);
		intervals_relieve(analyzer);
		return;
	}
	thread_name_release(thread->name);
	thread->name = thread_name_create(label);
	thread_touch(analyzer, thread);
}

void threads_tell_living(struct analyzer *analyzer)
{
	struct traced_thread *thread;

	for (size_t at = 0; (thread = map_next(&analyzer->threads, &at));)
		OBSERVE_VIEW(analyzer, thread_changing, thread, THREAD_UNKNOWN);
}

void threads_drain(struct analyzer *analyzer)
{
	struct cds_list_head *head = &analyzer->threads_in_interval;

	for (struct cds_list_head *link = head->next, *next; link != head; link = next) {
		struct traced_thread *thread =
			container_of(link, struct traced_thread, in_interval);

		next = link->next;
		thread_settle(analyzer, thread);
		if (!thread->unknown_thread && thread->state != THREAD_FINISHED)
			drain(analyzer, thread);
		if (thread->state != THREAD_RUNNING)
			leave_interval(thread);
		intervals_relieve(analyzer);
	}
	if (analyzer->other_threads[THREAD_COUNT] || thread_busy_ns(analyzer->other_threads))
		delta_drain(&analyzer->deltas, DELTA_THREAD, THREAD_KEY_OTHERS,
			    analyzer->other_threads, (struct strview){0}, NULL);
}

void threads_finish(struct analyzer *analyzer)
{
	struct traced_thread *thread;

	for (size_t at = 0; (thread = map_next(&analyzer->threads, &at));)
		thread_release(analyzer, thread);
	while ((thread = analyzer->spare_threads)) {
		analyzer->spare_threads = (void *)thread->top;
		free(thread);
	}
	map_finish(&analyzer->threads);
}
