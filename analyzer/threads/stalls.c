#include "analyzer/threads/stalls.h"

#include "analyzer/spans/charges.h"

static void release(struct analyzer *analyzer, struct stall *stall)
{
	thread_name_release(stall->by.name);
	instance_release(analyzer, stall->place.instance);
}

/* The newer half stays. So the list has both the latest and the longest. */
static void drop_least(struct analyzer *analyzer, struct stall_list *list)
{
	struct stall *least = list->all;

	for (struct stall *next = list->all; next < list->all + STALLS_MAX / 2; next++) {
		if (stall_holds_others(next) * stall_length(next) <
		    stall_holds_others(least) * stall_length(least))
			least = next;
	}
	release(analyzer, least);
	memmove(least, least + 1, (list->all + --list->count - least) * sizeof(*least));
}

static void keep(struct analyzer *analyzer, struct stall *stall)
{
	if (!analyzer->stalls &&
	    !(analyzer->stalls = analyzer_got(analyzer, calloc(1, sizeof(struct stall_list))))) {
		release(analyzer, stall);
		return;
	}
	if (analyzer->stalls->count == STALLS_MAX)
		drop_least(analyzer, analyzer->stalls);
	analyzer->stalls->all[analyzer->stalls->count++] = *stall;
	if (stall_holds_others(stall))
		stall_count(analyzer, stall);
}

/* Whether the span, and no shorter one, has had most of its thread's turn. */
static bool has_most_of_turn(const struct analyzer *analyzer, const struct span *span)
{
	const uint64_t turn_ns = span->thread->waiting_since_ns;

	return 2 * (analyzer->now_ns - max_u64(span->start_ns, turn_ns)) >
	       analyzer->now_ns - turn_ns;
}

static struct stall_place place_of(struct analyzer *analyzer, const struct span *span)
{
	return (struct stall_place){span->label, span->outermost, instance_create(analyzer, span),
				    span->thread->waiting_since_ns, analyzer->now_ns};
}

/* The span that ended during this turn, if the turn has not doubled in length since. */
static bool has_place(const struct analyzer *analyzer, const struct traced_thread *thread)
{
	const struct stall_place *place = &thread->cap->long_turn;

	return place->instance && place->turn_ns == thread->waiting_since_ns &&
	       analyzer->now_ns - place->end_ns < place->end_ns - place->turn_ns;
}

void stalls_on_span_end(struct analyzer *analyzer, const struct span *span)
{
	struct stall_place *place = &span->thread->cap->long_turn;

	if (has_place(analyzer, span->thread) || !has_most_of_turn(analyzer, span))
		return;
	instance_release(analyzer, place->instance);
	*place = place_of(analyzer, span);
}

static struct stall_place find_place(struct analyzer *analyzer, const struct traced_thread *thread)
{
	struct span *span = thread->top;

	if (has_place(analyzer, thread)) {
		thread->cap->long_turn.instance->references++;
		return thread->cap->long_turn;
	}
	while (span && !has_most_of_turn(analyzer, span))
		span = span->below;
	if (!span)
		return (struct stall_place){thread->forked_in, thread->forked_in};
	span_settle(analyzer, span, false);
	return place_of(analyzer, span);
}

/* While the stall lasts, we cannot tell which of the capability's blocked threads are due. */
static uint32_t count_held(const struct analyzer *analyzer, const struct cap *cap, bool is_open)
{
	const struct traced_thread *thread;
	uint32_t held = 0;

	for (size_t at = 0; (thread = map_next(&analyzer->threads.by_key, &at));) {
		held += thread->cap == cap && !thread_is_manager(thread) &&
			is_long_turn(analyzer, thread) &&
			(thread->state == THREAD_RUNNABLE ||
			 (is_open && thread->state == THREAD_BLOCKED));
	}
	return held;
}

static struct stall describe(struct analyzer *analyzer, const struct traced_thread *thread,
			     bool is_open)
{
	const uint64_t paused_ns = max_u64(analyzer->pausing_since_ns, thread->waiting_since_ns);
	struct stall stall = {
		.start_ns = thread->waiting_since_ns,
		.end_ns = analyzer->now_ns,
		.end_clock_ns = gc_pause_clock(analyzer),
		.cpu_wait_ns = cpu_wait_in_turn(thread->cap),
		.place = find_place(analyzer, thread),
		.held_threads = count_held(analyzer, thread->cap, is_open),
		.cap = thread->cap->number,
		.stops_world = analyzer->caps_requesting &&
			       analyzer->now_ns - paused_ns >= analyzer->opts.slow_ns,
		.is_open = is_open,
	};

	waker_assign(&stall.by, (struct waker){thread->name, thread->id, true});
	return stall;
}

void stalls_on_turn_end(struct analyzer *analyzer, struct traced_thread *thread)
{
	if (!is_stalling(analyzer, thread))
		return;

	struct stall stall = describe(analyzer, thread, false);

	keep(analyzer, &stall);
}

void stalls_on_sync(struct analyzer *analyzer, uint64_t requested_ns)
{
	if (!(analyzer->flags & SNAPSHOT_HAS_SCHEDULER) && analyzer->late_until_ns < requested_ns &&
	    analyzer->now_ns - requested_ns >= analyzer->opts.slow_ns)
		keep(analyzer,
		     &(struct stall){requested_ns, analyzer->now_ns, .stops_world = true});
}

static int compare_stalls(const void *left, const void *right)
{
	const struct stall *a = left, *b = right;

	if (a->is_open != b->is_open)
		return b->is_open - a->is_open;
	if (stall_length(a) != stall_length(b))
		return stall_length(a) > stall_length(b) ? -1 : 1;
	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

void stalls_for_longest(struct analyzer *analyzer, uint64_t from_ns,
			void (*take)(void *context, const struct stall *stall), void *context)
{
	struct stall all[STALLS_KEPT + STALLS_MAX];
	size_t count = 0, taken = 0;

	for_each_real_cap (cap, analyzer) {
		if (count < STALLS_KEPT && is_stalling(analyzer, cap->running))
			all[count++] = describe(analyzer, cap->running, true);
	}
	for (size_t i = 0; analyzer->stalls && i < analyzer->stalls->count; i++)
		all[count++] = analyzer->stalls->all[i];
	qsort(all, count, sizeof(*all), compare_stalls);
	for (struct stall *stall = all; stall < all + count; stall++) {
		if (stall_holds_others(stall) && stall->end_ns > from_ns && taken++ < STALLS_KEPT)
			take(context, stall);
		if (stall->is_open)
			release(analyzer, stall);
	}
}

void stalls_finish(struct analyzer *analyzer)
{
	for_each_cap (cap, analyzer)
		instance_release(analyzer, cap->long_turn.instance);
	for (size_t i = 0; analyzer->stalls && i < analyzer->stalls->count; i++)
		release(analyzer, &analyzer->stalls->all[i]);
	free(analyzer->stalls);
}
