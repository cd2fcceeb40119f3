#include <string.h>

#include "cli/top/view.h"
#include "report/text/describe_causes.h"

#define FIELD(name) .field = offsetof(struct wait_row, name)

static void make_rows(const struct figures *figures, struct buffer *rows)
{
	const struct snapshot *snapshot = figures->snapshot;
	const struct wait_row *waits = snapshot_rows(snapshot, SNAPSHOT_WAITS);

	for (size_t i = 0; i < snapshot_count(snapshot, SNAPSHOT_WAITS); i++) {
		if (!figures->span || wait_is_in(snapshot, &waits[i], figures->span))
			buffer_append(rows, &waits[i], sizeof(*waits));
	}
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
	.when_empty = "No waits. They come from the scheduler events of a Haskell program.",
	.make_rows = make_rows,
	.row_size = sizeof(struct wait_row),
	.columns = columns,
};
