#include "cli/top/view.h"

#define FIELD(name) .field = offsetof(struct cap_row, name)

static struct cell get_busy(const struct figures *figures, const void *row)
{
	return (struct cell){.number = figures_cap_share(figures, row)};
}

static struct cell get_idle(UNUSED const struct figures *figures, const void *row)
{
	const struct cap_row *cap = row;
	uint64_t used_ns = cap->run_ns + cap->gc_ns;

	if (cap->run_ns == FIGURE_NONE || cap->gc_ns == FIGURE_NONE)
		return (struct cell){.number.part = FIGURE_NONE};
	return (struct cell){.number.part =
				     cap->period_ns > used_ns ? cap->period_ns - used_ns : 0};
}

static struct phrase name_row(UNUSED const struct figures *figures, const void *row)
{
	return describe_cap(row);
}

static const struct column columns[] = {
	{"PID", "its worker, if there are several", CELL_NUMBER, 1, FIELD(pid), .rare = true,
	 .identity = true},
	{"CAP", "its number", CELL_NUMBER, 0, FIELD(number), .style = STYLE_STRONG,
	 .identity = true, .first_sort = true},
	{"BUSY%", "how much it runs Haskell threads", CELL_SHARE, 1, .get = get_busy,
	 .style = STYLE_RUN},
	{"RUN", "time running Haskell threads", CELL_DURATION, 2, FIELD(run_ns)},
	{"GC", "time stopped for garbage collection", CELL_DURATION, 4, FIELD(gc_ns),
	 .style = STYLE_GC},
	{"IDLE", "the rest of the time", CELL_DURATION, 6, .get = get_idle},
	{"ALLOC", "bytes that it has allocated", CELL_BYTES, 5, FIELD(allocated_bytes)},
	{"strip", "BUSY% over time", CELL_STRIP, 3, FIELD(strip), .style = STYLE_RUN},
	{0},
};

const struct view caps_view = {
	.title = "Capabilities",
	.short_title = "Caps",
	.when_empty = "No capabilities: they are the virtual processors of a GHC program.",
	.table = SNAPSHOT_CAPS,
	.columns = columns,
	.name_row = name_row,
};
