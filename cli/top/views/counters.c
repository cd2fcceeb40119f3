#include "cli/top/view.h"

#define FIELD(name) .field = offsetof(struct counter_row, name)
#define VALUE(name) FIELD(name), .whole_field = offsetof(struct counter_row, places)

static const struct column columns[] = {
	{"COUNTER", "its name", CELL_TEXT, 0, FIELD(name), .style = STYLE_STRONG, .identity = true},
	{"VALUE", "the latest value", CELL_SIGNED, 1, VALUE(last), .style = STYLE_RUN,
	 .least_width = 9},
	{"MIN", "the lowest so far", CELL_SIGNED, 3, VALUE(min), .least_width = 9},
	{"MAX", "the highest so far", CELL_SIGNED, 2, VALUE(max), .least_width = 9},
	{.set = &counter_figure_set},
	{"strip", "its highest value at each time, on a scale of its own", CELL_STRIP, 3,
	 FIELD(strip), .style = STYLE_HEAP, .own_scale = true},
	{0},
};

const struct view counters_view = {
	.title = "Counters",
	.when_empty = "No counters. C and C++ set one with EVTAP_COUNTER(\"name\", value).",
	.table = SNAPSHOT_COUNTERS,
	.columns = columns,
};
