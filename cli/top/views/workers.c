#include "cli/target/merged.h"
#include "cli/top/view.h"

#define FIELD(name) .field = offsetof(struct member_row, name)

static struct cell get_pid(UNUSED const struct figures *figures, const void *row)
{
	const struct member_row *member = row;

	return (struct cell){.number.part = member->pid ? member->pid : FIGURE_NONE};
}

static struct cell get_state(const struct figures *figures, const void *row)
{
	const struct share *share = figures_share_of(figures, row);

	return (struct cell){.text = share ? share_state_name(share) : "exited",
			     .style = share && !share->err ? STYLE_RUN : STYLE_FAINT};
}

static struct cell get_length(UNUSED const struct figures *figures, const void *row)
{
	const struct member_row *member = row;

	return (struct cell){.number.part = member->end_ns - member->start_ns};
}

static struct cell get_rate(const struct figures *figures, const void *row)
{
	const struct share *share = figures_share_of(figures, row);
	const struct member_row *member = row;

	if (!share || share->err)
		return (struct cell){.number.part = FIGURE_NONE};
	return (struct cell){.number = figures_rate(&(struct figures){share->snapshot, share->live},
						    member->recent_span_count, member->span_count)};
}

static const struct column columns[] = {
	{"PID", "Enter shows this worker alone, and Esc all of them again", CELL_NUMBER, 0,
	 .get = get_pid, .identity = true},
	{"PROGRAM", "its name", CELL_TEXT, 1, FIELD(program), .style = STYLE_STRONG,
	 .identity = true},
	{"STATE", "one that has exited keeps its last figures", CELL_TEXT, 2, .get = get_state},
	{"TRACED", "the time that its figures cover", CELL_DURATION, 8, .get = get_length},
	{"COUNT", "spans that have ended", CELL_COUNT, 3, FIELD(span_count), .first_sort = true},
	{"RATE", "spans that end each second", CELL_RATE, 4, .get = get_rate},
	{"TOTAL", "its spans' time, added up", CELL_DURATION, 5, FIELD(span_ns)},
	{"OPEN", "spans that have not ended", CELL_COUNT, 9, FIELD(open_spans), .rare = true},
	{"RUN", "time running Haskell threads", CELL_DURATION, 10, FIELD(run_ns)},
	{"GC", "time stopped for garbage collection", CELL_DURATION, 6, FIELD(gc_stopped_ns),
	 .style = STYLE_GC},
	{"PAUSE", "the longest such stop", CELL_DURATION, 11, FIELD(max_pause_ns)},
	{"LIVE", "live data at the last major GC", CELL_BYTES, 7, FIELD(live_bytes)},
	{"LOST", "events that were lost", CELL_COUNT, 2, FIELD(lost_events), .style = STYLE_BAD,
	 .rare = true},
	{0},
};

const struct view workers_view = {
	.title = "Workers",
	.when_empty = "There is one process.",
	.table = SNAPSHOT_MEMBERS,
	.columns = columns,
};
