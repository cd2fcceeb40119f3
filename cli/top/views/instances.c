/* The slowest instances of figures->span, and its oldest open one. */
#include <inttypes.h>

#include "cli/top/view.h"
#include "report/text/describe_causes.h"

#define FIELD(name) .field = offsetof(struct instance_row, name)

static void pick_rows(const struct figures *figures, unsigned role, struct buffer *rows)
{
	size_t count;
	const struct instance_row *all = snapshot_range(figures->snapshot, SNAPSHOT_INSTANCES,
							figures->span->instances, &count);

	for (size_t i = 0; i < count; i++) {
		if (all[i].roles & (role | INSTANCE_OPEN))
			buffer_append(rows, &all[i], sizeof(*all));
	}
}

static void make_slowest(const struct figures *figures, struct buffer *rows)
{
	pick_rows(figures, INSTANCE_SLOWEST, rows);
}

static void make_recent(const struct figures *figures, struct buffer *rows)
{
	pick_rows(figures, INSTANCE_RECENT, rows);
}

static struct cell get_start(const struct figures *figures, const void *row)
{
	const struct instance_row *instance = row;

	if (instance->roles & INSTANCE_OPEN)
		return (struct cell){.text = "oldest open", .style = STYLE_WARNING};
	return (struct cell){.made = describe_moment(figures->snapshot, instance->start_ns)};
}

static struct cell get_subscript(const struct figures *figures, const void *row)
{
	const struct instance_row *instance = row;

	if (instance->roles & INSTANCE_OPEN)
		return (struct cell){0};
	return (struct cell){.text = snapshot_text(figures->snapshot, instance->subscript_text)};
}

static struct cell get_thread(UNUSED const struct figures *figures, const void *row)
{
	const struct instance_row *instance = row;

	return (struct cell){.number.part = instance->roles & INSTANCE_OPEN ? FIGURE_NONE
									    : instance->thread};
}

static struct cell get_waker(const struct figures *figures, const void *row)
{
	const struct instance_row *instance = row;
	const char *label = snapshot_text(figures->snapshot, instance->waker_label);
	struct cell cell = {.text = *label ? label : NULL};

	if (has_waker(instance) && !(instance->roles & INSTANCE_OPEN))
		cell.made = units_format("%s", describe_waker(figures->snapshot, instance).text);
	return cell;
}

static struct cell get_message(const struct figures *figures, const void *row)
{
	size_t count;
	const struct text_ref *messages =
		snapshot_range(figures->snapshot, SNAPSHOT_MESSAGES,
			       ((const struct instance_row *)row)->messages, &count);

	return (struct cell){.text = count ? snapshot_text(figures->snapshot, *messages) : ""};
}

static struct cell get_outcome(UNUSED const struct figures *figures, const void *row)
{
	const struct instance_row *instance = row;

	return (struct cell){.text = instance->has_failed ? "failed" : "", .style = STYLE_WARNING};
}

static const struct column columns[] = {
	{"START", "in UTC, or without a wall clock into the run", CELL_TEXT, 0, .get = get_start,
	 .identity = true},
	{"SUBSCRIPT", "the number or id in its START", CELL_TEXT, 5, .get = get_subscript,
	 .identity = true},
	{"THREAD", "where it started", CELL_NUMBER, 6, .get = get_thread, .identity = true},
	{"TOOK", "its length", CELL_DURATION, 0, FIELD(duration_ns), .style = STYLE_STRONG,
	 .first_sort = true},
	{"OUTCOME", "whether it failed", CELL_TEXT, 1, .get = get_outcome},
	{.set = &instance_figure_set},
	{"RELEASED BY", "who ended its longest wait", CELL_TEXT, 4, .get = get_waker},
	{"MESSAGE", "its thread's first plain message", CELL_TEXT, 1, .get = get_message},
	{0},
};

const struct view slowest_view = {
	.title = "Slowest",
	.when_empty = "No instance of this span is kept.",
	.make_rows = make_slowest,
	.row_size = sizeof(struct instance_row),
	.columns = columns,
};

const struct view recent_view = {
	.title = "Slowest of late",
	.when_empty = "None has ended within the history.",
	.make_rows = make_recent,
	.row_size = sizeof(struct instance_row),
	.columns = columns,
};
