#include "cli/top/view.h"

#define FIELD(name) .field = offsetof(struct span_row, name)

static struct cell get_rate(const struct figures *figures, const void *row)
{
	const struct span_row *span = row;

	return (struct cell){.number = figures_rate(figures, span->recent_count, span->count)};
}

static const struct column columns[] = {
	{"SPAN", "its name", CELL_TEXT, 0, FIELD(name), .style = STYLE_STRONG, .identity = true},
	{"CATEGORY", "its category", CELL_TEXT, 8, FIELD(category), .identity = true},
	{"RATE", "how many end each second", CELL_RATE, 2, .get = get_rate},
	{.set = &span_figure_set},
	{"strip", "the share of time with at least one open", CELL_STRIP, 5, FIELD(strip),
	 .style = STYLE_RUN},
	{0},
};

const struct view spans_view = {
	.title = "Spans",
	.when_empty =
		"No spans. Haskell marks one with traceEventIO \"START name\" and \"STOP name\"; "
		"C and C++ with EVTAP_SCOPE(\"name\").",
	.table = SNAPSHOT_SPANS,
	.columns = columns,
};
