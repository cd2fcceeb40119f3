/* All the waits; or those in a span, or those that a thread ended. */
#include <string.h>

#include "cli/top/views/leads.h"
#include "report/text/describe_causes.h"

#define FIELD(name) .field = offsetof(struct wait_row, name)

static bool was_ended_by(const struct figures *figures, const struct wait_row *wait,
			 struct text_ref label)
{
	return wait->waker_kind == WAKER_NAMED && same_text(figures->snapshot, wait->waker, label);
}

static void make_rows(const struct figures *figures, struct buffer *rows)
{
	const struct span_row *span = figures_subject(figures, &spans_view);
	const struct thread_row *thread = figures_subject(figures, &threads_view);

	snapshot_for_each (struct wait_row, wait, figures->snapshot, SNAPSHOT_WAITS) {
		if (span ? wait_is_in(figures->snapshot, wait, span)
			 : !thread || was_ended_by(figures, wait, thread->label))
			buffer_append(rows, wait, sizeof(*wait));
	}
}

/* Whether the instance's longest wait is of the kind that the row adds up. */
static bool is_longest_of(const struct figures *figures, const struct wait_row *wait,
			  const struct named_instance *named)
{
	const struct instance_row *row = &named->instance;

	return wait->in_span && row->longest_wait_ns && row->wait_reason == wait->reason &&
	       (same_text(figures->snapshot, wait->span, named->span) ||
		same_text(figures->snapshot, wait->outermost, named->span)) &&
	       (row->waker_label.at ? was_ended_by(figures, wait, row->waker_label)
				    : wait->waker_kind != WAKER_NAMED);
}

static bool has_instance(const struct figures *figures, const struct named_instance *row)
{
	return is_longest_of(figures, figures->subject, row);
}

/* If it could be in several rows, the instance does not tell which. */
struct link link_to_longest_wait(const struct figures *figures, const struct named_instance *row)
{
	const struct wait_row *found = NULL;

	snapshot_for_each (struct wait_row, wait, figures->snapshot, SNAPSHOT_WAITS) {
		if (!is_longest_of(figures, wait, row) ||
		    wait->max_ns < row->instance.longest_wait_ns)
			continue;
		if (found)
			return (struct link){0};
		found = wait;
	}
	return found ? link_to(&waits_view, found) : (struct link){0};
}

void leads_add_wakers(const struct figures *figures, struct buffer *rows,
		      const struct wait_row *wait)
{
	snapshot_for_each (struct thread_row, thread, figures->snapshot, SNAPSHOT_THREADS) {
		if (was_ended_by(figures, wait, thread->label))
			leads_add(figures, rows, "released by", link_to(&threads_view, thread),
				  FIGURE_NONE);
	}
}

static void make_related(const struct figures *figures, struct buffer *rows)
{
	const struct wait_row *wait = figures->subject;

	leads_add(figures, rows, "waited in", link_to_span(figures, wait->span), FIGURE_NONE);
	if (!same_text(figures->snapshot, wait->span, wait->outermost))
		leads_add(figures, rows, "inside", link_to_span(figures, wait->outermost),
			  FIGURE_NONE);
	leads_add_wakers(figures, rows, wait);
}

static const struct view related_view = LEADS_VIEW("Spans and threads", make_related);

static struct phrase name_row(const struct figures *figures, const void *row)
{
	const struct wait_row *wait = row;
	struct phrase name =
		phrase("Waits in %.800s (%s)", describe_wait_place(figures->snapshot, wait).text,
		       describe_reason(wait->reason));

	if (wait->waker_kind == WAKER_NAMED)
		phrase_append(&name, ", released by ", describe_wakers(figures->snapshot, wait));
	return name;
}

static struct cell get_span(const struct figures *figures, const void *row)
{
	const struct wait_row *wait = row;

	if (!wait->in_span)
		return (struct cell){.text = "(no span)", .style = STYLE_FAINT};
	return (struct cell){.text = snapshot_text(figures->snapshot, wait->span)};
}

static struct cell get_outermost(const struct figures *figures, const void *row)
{
	const struct wait_row *wait = row;
	const char *outermost = snapshot_text(figures->snapshot, wait->outermost);
	bool same = !strcmp(outermost, snapshot_text(figures->snapshot, wait->span));

	return (struct cell){.text = same ? "" : outermost};
}

static struct cell get_reason(UNUSED const struct figures *figures, const void *row)
{
	return (struct cell){.text = describe_reason(((const struct wait_row *)row)->reason)};
}

static struct cell get_wakers(const struct figures *figures, const void *row)
{
	return (struct cell){.text = describe_wakers(figures->snapshot, row)};
}

/* Threads that wait outside any span are mostly idle, and should not head the list. */
static struct cell get_total_in_spans(UNUSED const struct figures *figures, const void *row)
{
	const struct wait_row *wait = row;

	return (struct cell){.number.part = wait->in_span ? wait->total_ns : FIGURE_NONE};
}

static struct cell get_total_outside(UNUSED const struct figures *figures, const void *row)
{
	const struct wait_row *wait = row;

	return (struct cell){.number.part = wait->in_span ? FIGURE_NONE : wait->total_ns};
}

static const struct column columns[] = {
	{"SPAN", "the waiting thread's newest open span", CELL_TEXT, 0, .get = get_span,
	 .style = STYLE_STRONG, .identity = true},
	{"INSIDE", "its oldest open span", CELL_TEXT, 6, .get = get_outermost, .identity = true},
	{"ON", "what it was blocked on", CELL_TEXT, 0, .get = get_reason, .style = STYLE_BLOCKED,
	 .identity = true},
	{"RELEASED BY", "who ended the wait; in a convoy, the thread at its head", CELL_TEXT, 0,
	 .get = get_wakers, .identity = true},
	{"WAITS", "how many", CELL_COUNT, 4, FIELD(count)},
	{"TOTAL", "their time added up, in spans", CELL_DURATION, 1, .get = get_total_in_spans,
	 .first_sort = true},
	{"IDLE", "the same outside any span", CELL_DURATION, 2, .get = get_total_outside,
	 .first_sort = true},
	{"MAX", "the longest", CELL_DURATION, 3, FIELD(max_ns)},
	{"CONVOY", "threads in the longest wait for one release", CELL_COUNT, 5,
	 FIELD(convoy_threads), .rare = true},
	{"FOR", "how long that convoy waited", CELL_DURATION, 7, FIELD(convoy_ns), .rare = true},
	{0},
};

const struct view waits_view = {
	.title = "Waits",
	.when_empty = "No thread has been seen to wait.",
	.make_rows = make_rows,
	.row_size = sizeof(struct wait_row),
	.columns = columns,
	.name_row = name_row,
	.tabs = {&slowest_view, &related_view},
	.has_instance = has_instance,
};

const struct view ended_waits_view = {
	.title = "Waits that it ended",
	.when_empty = "It has ended no wait.",
	.make_rows = make_rows,
	.row_size = sizeof(struct wait_row),
	.columns = columns,
	.rows_of = &waits_view,
};
