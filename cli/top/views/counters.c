#include "cli/top/view.h"
#include "report/text/describe.h"

#define FIELD(name) .field = offsetof(struct counter_row, name)

static struct cell level(const struct figures *figures, const struct counter_row *row,
			 int64_t digits)
{
	return (struct cell){{digits, row->places},
			     .made = describe_level(figures->snapshot, row, digits)};
}

static struct cell get_last(const struct figures *figures, const void *row)
{
	return level(figures, row, ((const struct counter_row *)row)->last);
}

static struct cell get_min(const struct figures *figures, const void *row)
{
	return level(figures, row, ((const struct counter_row *)row)->min);
}

static struct cell get_max(const struct figures *figures, const void *row)
{
	return level(figures, row, ((const struct counter_row *)row)->max);
}

static const struct column columns[] = {
	{"COUNTER", "its name", CELL_TEXT, 0, FIELD(name), .style = STYLE_STRONG, .identity = true},
	{"VALUE", "the latest value", CELL_SIGNED, 1, .get = get_last, .style = STYLE_RUN,
	 .least_width = 9},
	{"MIN", "the lowest so far", CELL_SIGNED, 3, .get = get_min, .least_width = 9},
	{"MAX", "the highest so far", CELL_SIGNED, 2, .get = get_max, .least_width = 9},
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
