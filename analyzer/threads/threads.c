#include "analyzer/threads/threads.h"

#include <stdlib.h>

#include "analyzer/gc/gc.h"
#include "analyzer/history/distribute.h"
#include "analyzer/threads/groups.h"
#include "analyzer/threads/waits.h"
#include "base/text.h"

void thread_set_state(struct analyzer *analyzer, struct traced_thread *thread,
		      enum thread_state state)
{
	if (state == THREAD_RUNNING && !(thread->cap = caps_get(analyzer, CAP_NONE)))
		return;
	thread->is_wait_sampled = false;
	thread_enter_state(analyzer, thread, state);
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

/* A short-lived thread that the totals would add to the other threads is added to them here. */
void thread_forget(struct analyzer *analyzer, struct traced_thread *thread)
{
	map_remove(&analyzer->threads.by_key, thread_key(thread->id, thread->native));
	analyzer->threads.recent[thread->id % (1 << RECENT_BITS)] = NULL;
	leave_interval(thread);
	if (unlikely(thread->stand_ins))
		thread_settle_stand_ins(analyzer, thread);
	if (!thread->drained && !analyzer->window_count &&
	    thread_busy_ns(thread->figures) < analyzer->totals.fold_below_ns) {
		thread_fold(analyzer->threads.others, thread->figures);
		return;
	}
	thread->figures[THREAD_FORGOTTEN] = 1;
	drain(analyzer, thread);
	deltas_distribute_if_many(analyzer);
}

static void count_stand_in(struct analyzer *analyzer, struct traced_thread *owner, int change)
{
	thread_settle_stand_ins(analyzer, owner);
	thread_touch(analyzer, owner);
	owner->stand_ins += change;
}

void thread_release(struct analyzer *analyzer, struct traced_thread *thread)
{
	struct traced_thread *owner = thread->is_stand_in && thread->stands_for_native
					      ? threads_find(analyzer, thread->id, true)
					      : NULL;

	/* The thread may have ended, and another have its id. */
	if (owner && owner->stand_ins)
		count_stand_in(analyzer, owner, -1);
	leave_interval(thread);
	thread_name_release(thread->name);
	if (thread->works_for)
		cds_list_del(&thread->siblings);
	thread_name_release(thread->last_wait.release.by.name);
	thread->top = (void *)analyzer->threads.spare;
	analyzer->threads.spare = thread;
}

/* At the limit, lets go of threads that have no span open and are not running. */
static void make_room(struct analyzer *analyzer)
{
	struct buffer idle = {0};

	groups_choose_forgotten(analyzer, &idle);
	for (size_t i = 0; i < BUFFER_COUNT(&idle, struct traced_thread *); i++) {
		struct traced_thread *thread = BUFFER_ITEMS(&idle, struct traced_thread *)[i];

		if (!thread->native)
			analyzer->threads.forgotten_below =
				max_u64(analyzer->threads.forgotten_below, thread->id + 1);
		thread_enter_state(analyzer, thread, THREAD_UNKNOWN);
		thread_forget(analyzer, thread);
		thread_release(analyzer, thread);
	}
	buffer_finish(&idle);
}

static struct traced_thread *create(struct analyzer *analyzer, uint32_t id, bool native)
{
	struct traced_thread *thread = analyzer->threads.spare;

	if (thread)
		analyzer->threads.spare = (void *)thread->top;
	else
		thread = malloc(sizeof(*thread));
	if (!analyzer_got(analyzer, thread))
		return NULL;
	thread->id = id;
	thread->state = THREAD_UNKNOWN;
	thread->native = native;
	thread->unknown_thread = thread->drained = thread->is_wait_sampled = false;
	thread->was_carried = false;
	thread->stretch.from_ns = thread->stretch.until_ns = thread->timed_out.length_ns = 0;
	thread->top = NULL;
	thread->stop_status = 0;
	thread->changed_ns = thread->waiting_since_ns = analyzer->now_ns;
	thread->name = NULL;
	thread->forked_in = NULL;
	thread->works_for = NULL;
	thread->cap = NULL;
	thread->recent = 0;
	thread->last_wait.release.by = (struct waker){0};
	thread->early_wakeup_ns = 0;
	thread->note = 0;
	thread->known_since_ns = thread->since_ns = thread->stopped_mark_ns = 0;
	thread->heard_ns = thread->blocked_mark_ns = 0;
	memset(thread->waited_ns, 0, sizeof(thread->waited_ns));
	memset(thread->figures, 0, sizeof(thread->figures));
	thread->born_ns = analyzer->now_ns;
	thread->recalled_from = NULL;
	thread->holder = thread->stand_ins = 0;
	thread->served = thread->made = NULL;
	thread->is_event_loop = thread->is_stand_in = false;
	thread->in_interval.next = NULL;
	return thread;
}

struct traced_thread *threads_add(struct analyzer *analyzer, uint32_t id, bool native)
{
	if (analyzer->threads.by_key.count >= analyzer->limits.threads)
		make_room(analyzer);

	struct traced_thread *thread = create(analyzer, id, native);

	if (!thread || !map_put(&analyzer->threads.by_key, thread_key(id, native), thread)) {
		free(thread);
		return analyzer_got(analyzer, NULL);
	}
	thread->figures[THREAD_COUNT] = native || id >= analyzer->threads.forgotten_below;
	if (!thread->figures[THREAD_COUNT])
		groups_recall(analyzer, thread);
	thread->figures[THREAD_BORN_NS] = analyzer->now_ns + 1;
	cds_list_add_tail(&thread->in_interval, &analyzer->threads.in_interval);
	return thread;
}

struct traced_thread *threads_add_stand_in(struct analyzer *analyzer, struct traced_thread *owner)
{
	struct traced_thread *thread = create(analyzer, owner->id, true);

	if (!thread)
		return NULL;
	thread->is_stand_in = true;
	thread->stands_for_native = owner->native;
	if (owner->native)
		count_stand_in(analyzer, owner, 1);
	if ((thread->name = owner->name))
		thread->name->references++;
	return thread;
}

void threads_lose_cap(struct analyzer *analyzer, struct cap *cap)
{
	if (cap->running != &cap->unknown_thread)
		thread_enter_state(analyzer, cap->running, THREAD_UNKNOWN);
}

void threads_on_label(struct analyzer *analyzer, uint32_t id, bool native, struct strview label)
{
	struct traced_thread *thread =
		native ? threads_get(analyzer, id, true) : threads_get_unfinished(analyzer, id);

	OBSERVE(analyzer, thread_labelled, id, native, label);
	label.size = text_cut(label.bytes, label.size, THREAD_LABEL_MAX);
	if (!thread) {
		uint64_t nothing[THREAD_FIGURES] = {0};

		if (map_get(&analyzer->totals.rows[DELTA_THREAD], id) ||
		    !analyzer->totals.fold_below_ns)
			delta_drain(&analyzer->deltas, DELTA_THREAD, id, nothing, label, NULL);
		deltas_distribute_if_many(analyzer);
		return;
	}
	thread_name_release(thread->name);
	thread->name = thread_name_create(label);
	analyzer->waits.has_managers |= !native && thread_is_manager(thread);
	thread_touch(analyzer, thread);
}

void threads_notify_living(struct analyzer *analyzer)
{
	struct traced_thread *thread;

	for (size_t at = 0; (thread = map_next(&analyzer->threads.by_key, &at));)
		notify_thread(analyzer, thread, THREAD_UNKNOWN);
}

void threads_drain(struct analyzer *analyzer)
{
	struct cds_list_head *head = &analyzer->threads.in_interval;

	for (struct cds_list_head *link = head->next, *next; link != head; link = next) {
		struct traced_thread *thread =
			container_of(link, struct traced_thread, in_interval);

		next = link->next;
		thread_settle(analyzer, thread);
		thread_settle_stand_ins(analyzer, thread);
		if (!thread->unknown_thread && !thread->is_stand_in &&
		    thread->state != THREAD_FINISHED)
			drain(analyzer, thread);
		if (thread->state != THREAD_RUNNING && thread->state != THREAD_FOREIGN &&
		    !thread->stand_ins)
			leave_interval(thread);
		deltas_distribute_if_many(analyzer);
	}
	if (analyzer->threads.others[THREAD_COUNT] || thread_busy_ns(analyzer->threads.others))
		delta_drain(&analyzer->deltas, DELTA_THREAD, THREAD_KEY_OTHERS,
			    analyzer->threads.others, (struct strview){0}, NULL);
}

void threads_finish(struct analyzer *analyzer)
{
	struct traced_thread *thread;

	for (size_t at = 0; (thread = map_next(&analyzer->threads.by_key, &at));)
		thread_release(analyzer, thread);
	while ((thread = analyzer->threads.spare)) {
		analyzer->threads.spare = (void *)thread->top;
		free(thread);
	}
	map_finish(&analyzer->threads.by_key);
	groups_finish(analyzer);
	names_finish(&analyzer->threads.peak_groups);
}
