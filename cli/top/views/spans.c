#include "cli/top/view.h"

#define FIELD(name) .field = offsetof(struct span_row, name)
#define SHARE_OF_TOTAL(name) FIELD(name), .whole_field = offsetof(struct span_row, total_ns)

static struct cell get_rate(const struct figures *figures, const void *row)
{
	const struct span_row *span = row;

	return (struct cell){.number = figures_rate(figures, span->recent_count, span->count)};
}

static const struct column columns[] = {
	{"SPAN", "its name", CELL_TEXT, 0, FIELD(name), .style = STYLE_STRONG, .identity = true},
	{"CATEGORY", "its category", CELL_TEXT, 8, FIELD(category), .identity = true},
	{"RATE", "how many end each second", CELL_RATE, 2, .get = get_rate},
	{"COUNT", "how many have ended", CELL_COUNT, 10, FIELD(count)},
	{"TOTAL", "their time added up; two at once count twice", CELL_DURATION, 1, FIELD(total_ns),
	 .first_sort = true},
	{"SELF", "time as their thread's newest open span", CELL_DURATION, 6, FIELD(self_ns)},
	{"P50", "half took at most this long", CELL_DURATION, 4, FIELD(durations.p50_ns)},
	{"P99", "99% took at most this long", CELL_DURATION, 3, FIELD(durations.p99_ns)},
	{"P999", "99.9% took at most this long", CELL_DURATION, 13, FIELD(durations.p999_ns)},
	{"MAX", "the longest", CELL_DURATION, 11, FIELD(durations.max_ns)},
	{"RUN%", "of TOTAL: running, or in a foreign call", CELL_SHARE, 7, SHARE_OF_TOTAL(run_ns),
	 .style = STYLE_RUN},
	{"RDY%", "of TOTAL: runnable, and waiting for a turn", CELL_SHARE, 7,
	 SHARE_OF_TOTAL(runnable_ns), .style = STYLE_RUNNABLE},
	{"GC%", "of TOTAL: stopped for garbage collection", CELL_SHARE, 7, SHARE_OF_TOTAL(gc_ns),
	 .style = STYLE_GC},
	{"BLK%", "of TOTAL: blocked, as on I/O or an MVar", CELL_SHARE, 7,
	 SHARE_OF_TOTAL(blocked_ns), .style = STYLE_BLOCKED},
	{"OPEN", "started and not yet stopped", CELL_COUNT, 9, FIELD(open)},
	{"HITS", "answers from a cache, which needed no span", CELL_COUNT, 12, FIELD(cache_hits),
	 .rare = true},
	{"ABAND", "abandoned: started and never stopped", CELL_COUNT, 6, FIELD(abandoned),
	 .style = STYLE_WARNING, .rare = true},
	{"STRAY", "stops that matched no start", CELL_COUNT, 6, FIELD(unmatched_stops),
	 .style = STYLE_WARNING, .rare = true},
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
