#include "analyzer/threads/black_holes.h"

#include "analyzer/spans/outer.h"
#include "analyzer/threads/threads.h"

#define CYCLE_MAX 64
#define RECENT_NS (10 * NS_PER_S)

/* Of the waits in the spans of one label. */
struct longest_holds {
	struct hold ever, recent;
};

void black_holes_on_stop(struct analyzer *analyzer, struct stop_thread_fields stop)
{
	struct traced_thread *thread = threads_find(analyzer, stop.thread, false);
	const struct traced_thread *holder = threads_find(analyzer, stop.detail, false);
	const struct span *span = holder ? thread_newest_span(holder) : NULL;

	if (!thread)
		return;
	thread->holder = stop.detail;
	thread->holder_span = span ? span->label : NULL;
}

/* The thread that evaluates what this one waits for; or NULL. */
static const struct traced_thread *holder_of(const struct analyzer *analyzer,
					     const struct traced_thread *thread)
{
	if (thread->state != THREAD_BLOCKED || thread->stop_status != STOP_BLACK_HOLE ||
	    !thread->holder)
		return NULL;
	return threads_find(analyzer, thread->holder, false);
}

struct hold hold_of(const struct analyzer *analyzer, const struct traced_thread *thread,
		    enum wait_reason reason)
{
	const struct traced_thread *holder = holder_of(analyzer, thread);
	const bool has_holder = thread->stop_status == STOP_BLACK_HOLE && thread->holder;

	return (struct hold){
		.waiter = {thread->name, thread->id, true},
		.holder = {holder ? holder->name : NULL, thread->holder, has_holder},
		.span = thread->top ? thread->top->label : NULL,
		.holder_span = has_holder ? thread->holder_span : NULL,
		.wait_ns = analyzer->now_ns - thread->waiting_since_ns,
		.end_ns = analyzer->now_ns,
		.reason = reason,
	};
}

static struct text_ref add_name(struct draft *draft, const struct thread_name *name)
{
	return draft_add_text(draft, name ? name->text : (struct strview){0});
}

static struct text_ref add_label(struct draft *draft, const struct label *label)
{
	return draft_add_text(draft, label ? label->name.text : (struct strview){0});
}

struct held_row hold_row(struct draft *draft, const struct hold *hold, enum held_role role)
{
	struct held_row row = {
		.role = role,
		.wait_reason = hold->reason,
		.thread = hold->waiter.id,
		.holder = hold->holder.is_known ? hold->holder.id : FIGURE_NONE,
		.start_ns = hold->end_ns - hold->wait_ns,
		.wait_ns = hold->wait_ns,
	};

	row.thread_label = add_name(draft, hold->waiter.name);
	row.span = add_label(draft, hold->span);
	row.holder_label = add_name(draft, hold->holder.name);
	row.holder_span = add_label(draft, hold->holder_span);
	return row;
}

void hold_assign(struct hold *kept, const struct hold *hold)
{
	waker_assign(&kept->waiter, hold->waiter);
	waker_assign(&kept->holder, hold->holder);
	*kept = *hold;
}

void black_holes_note_wait(struct analyzer *analyzer, const struct traced_thread *thread)
{
	const struct hold hold = hold_of(analyzer, thread, WAIT_REASON_BLACK_HOLE);

	if (!hold.span || !hold.holder.is_known)
		return;

	struct map *spans = &analyzer->black_holes;
	struct longest_holds *longest = map_get(spans, hold.span->name.index);

	if (!longest && spans->count >= HELD_SPANS_MAX)
		return;
	if (!longest) {
		longest = calloc(1, sizeof(*longest));
		if (!longest || !map_put(spans, hold.span->name.index, longest)) {
			free(longest);
			analyzer_check(analyzer, -ENOMEM);
			return;
		}
	}
	if (hold.wait_ns >= longest->ever.wait_ns)
		hold_assign(&longest->ever, &hold);
	else if (hold.wait_ns >= longest->recent.wait_ns ||
		 hold.end_ns - longest->recent.end_ns > RECENT_NS)
		hold_assign(&longest->recent, &hold);
}

enum cycle_place black_holes_find_cycle(const struct analyzer *analyzer,
					const struct traced_thread *thread)
{
	const struct traced_thread *path[CYCLE_MAX] = {thread};

	for (size_t length = 1; length < CYCLE_MAX; length++) {
		if (!(path[length] = holder_of(analyzer, path[length - 1])))
			break;
		for (size_t i = 0; i < length; i++) {
			if (path[i] == path[length])
				return i ? CYCLE_BEHIND : CYCLE_INSIDE;
		}
	}
	return CYCLE_NONE;
}

void black_holes_add_rows(struct draft *draft, struct analyzer *analyzer)
{
	const struct traced_thread *thread;
	const struct longest_holds *longest;

	for (size_t at = 0; (thread = map_next(&analyzer->threads.by_key, &at));) {
		if (holder_of(analyzer, thread) && !black_holes_find_cycle(analyzer, thread))
			black_holes_note_wait(analyzer, thread);
	}
	for (size_t at = 0; (longest = map_next(&analyzer->black_holes, &at));) {
		const struct hold *hold = longest->ever.end_ns >= draft->head.start_ns
						  ? &longest->ever
						  : &longest->recent;

		if (hold->end_ns < draft->head.start_ns)
			continue;

		const struct held_row row = hold_row(draft, hold, HELD_BY_THUNK);

		draft_add_row(draft, SNAPSHOT_HELD, &row);
	}
}

void black_holes_finish(struct analyzer *analyzer)
{
	struct longest_holds *longest;

	for (size_t at = 0; (longest = map_next(&analyzer->black_holes, &at));) {
		hold_assign(&longest->ever, &(struct hold){0});
		hold_assign(&longest->recent, &(struct hold){0});
		free(longest);
	}
	map_finish(&analyzer->black_holes);
}
