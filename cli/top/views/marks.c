#include "cli/top/view.h"

#define FIELD(name) .field = offsetof(struct mark_row, name)

static struct cell get_age(const struct figures *figures, const void *row)
{
	const struct mark_row *mark = row;

	return (struct cell){.number.part = figures->snapshot->end_ns - mark->last_ns};
}

static const struct column columns[] = {
	{"MARK", "its text", CELL_TEXT, 0, FIELD(name), .style = STYLE_STRONG, .identity = true},
	{.set = &mark_figure_set},
	{"AGO", "how long ago that was", CELL_DURATION, 2, .get = get_age},
	{"strip", "how often it came, on a scale of its own", CELL_STRIP, 3, FIELD(strip),
	 .style = STYLE_RUN, .own_scale = true},
	{0},
};

const struct view marks_view = {
	.title = "Marks",
	.when_empty = "No marks. Haskell leaves one with traceMarkerIO; C and C++ with "
		      "EVTAP_MARK(\"name\").",
	.table = SNAPSHOT_MARKS,
	.columns = columns,
};
