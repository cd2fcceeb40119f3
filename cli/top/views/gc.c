/* A table of collections, and under it the heap's figures and two charts. */
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "cli/top/strip.h"
#include "cli/top/view.h"

#define FIELD(name) .field = offsetof(struct gc_row, name)
#define FACT_WIDTH 26
#define MAX_CHART_HEIGHT 10

struct gc_row {
	const char *name;
	uint64_t count, parallel_count, total_ns, max_ns, p50_ns, p99_ns, p999_ns;
};

static struct gc_row all_pauses(const struct gc_figures *gc)
{
	return (struct gc_row){"all pauses",     gc->pause_count,  FIGURE_NONE,
			       gc->stopped_ns,   gc->max_pause_ns, gc->p50_pause_ns,
			       gc->p99_pause_ns, gc->p999_pause_ns};
}

struct link link_to_pauses(const struct figures *figures)
{
	const struct gc_row row = all_pauses(&figures->snapshot->gc);

	return figures->snapshot->flags & SNAPSHOT_HAS_GC ? link_to(&gc_view, &row)
							  : (struct link){0};
}

/* An instance does not tell which generation stopped it, so only the row of all pauses has any. */
static bool has_instance(const struct figures *figures, const struct named_instance *row)
{
	return ((const struct gc_row *)figures->subject)->parallel_count == FIGURE_NONE &&
	       zero_if_unknown(row->instance.gc_ns);
}

static void make_rows(const struct figures *figures, struct buffer *rows)
{
	static const char *const names[SNAPSHOT_GENERATIONS] = {
		"generation 0", "generation 1", "generation 2", "generation 3",
		"generation 4", "generation 5", "generation 6", "generation 7+"};
	const struct gc_figures *gc = &figures->snapshot->gc;
	struct gc_row row = all_pauses(gc);

	if (!(figures->snapshot->flags & SNAPSHOT_HAS_GC))
		return;
	buffer_append(rows, &row, sizeof(row));
	for (int i = 0; i < SNAPSHOT_GENERATIONS; i++) {
		const struct generation_figures *generation = &gc->generations[i];

		row = (struct gc_row){names[i],
				      generation->count,
				      generation->parallel_count,
				      generation->total_ns,
				      generation->max_ns,
				      FIGURE_NONE,
				      FIGURE_NONE,
				      FIGURE_NONE};
		if (generation->count)
			buffer_append(rows, &row, sizeof(row));
	}
}

static struct cell get_name(UNUSED const struct figures *figures, const void *row)
{
	return (struct cell){.text = ((const struct gc_row *)row)->name};
}

static struct cell get_share(const struct figures *figures, const void *row)
{
	const struct gc_row *gc = row;

	return (struct cell){.number = {gc->total_ns, snapshot_process_ns(figures->snapshot)}};
}

static struct cell get_mean(UNUSED const struct figures *figures, const void *row)
{
	const struct gc_row *gc = row;

	return (struct cell){.number.part = gc->count ? gc->total_ns / gc->count : FIGURE_NONE};
}

static void paint_heap(const struct snapshot *snapshot, struct line_range *area)
{
	const struct heap_figures *heap = &snapshot->heap;
	const struct {
		const char *label;
		uint64_t bytes;
	} facts[] = {
		{"Live", heap->live_bytes},
		{"Heap size", heap->size_bytes},
		{"Allocated", heap->allocated_bytes},
		{"Most live", heap->max_live_bytes},
		{"Largest heap", heap->max_size_bytes},
		{"Copied by GC", heap->copied_bytes},
	};
	struct pen line = {0};

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++) {
		if (pen_room(&line) < FACT_WIDTH && area->top >= area->bottom)
			break;
		if (pen_room(&line) < FACT_WIDTH)
			line = pen_on_line(area->top++);

		struct pen pen = pen_take(&line, FACT_WIDTH);
		pen_put(&pen, STYLE_LABEL, " %-13s", facts[i].label);
		pen_put(&pen, STYLE_STRONG, "%7s", units_bytes(facts[i].bytes).text);
	}
}

static void paint_chart(struct pen pen, const struct strip_axis *axis, const float *values,
			struct strip_look look, const char *title, struct units top)
{
	struct pen heading = pen;

	pen_put(&heading, STYLE_LABEL, "%s", title);
	pen_put(&heading, STYLE_FAINT, "  %s %s, up to %s", axis->figures->live ? "last" : "all",
		strip_reach(axis).text, top.text);
	pen.y++;
	strip_paint(pen, axis, values, look);
}

static void paint_charts(const struct figures *figures, struct line_range area)
{
	const struct snapshot *snapshot = figures->snapshot;
	const float *stopped = snapshot_strip(snapshot, snapshot->gc.strip);
	const float *allocated = snapshot_strip(snapshot, snapshot->heap.allocated_strip);
	int height = MIN((area.bottom - area.top) / 2 - 1, MAX_CHART_HEIGHT);
	struct pen pen = pen_on_line(area.top);

	if (height < 1 || !snapshot->bucket_ns)
		return;
	pen_take(&pen, 1);

	struct strip_axis axis = strip_axis_fit(figures, pen_room(&pen));
	double full = strip_round_share(strip_peak(&axis, stopped));

	paint_chart(pen, &axis, stopped, (struct strip_look){STYLE_GC, full, height},
		    "Time stopped for GC", units_format("%.0f%%", 100 * full));

	full = strip_peak(&axis, allocated);
	pen.y += height + 1;
	paint_chart(
		pen, &axis, allocated, (struct strip_look){STYLE_HEAP, full, height}, "Allocation",
		units_format(
			"%s/s",
			units_bytes(llround(full * NS_PER_S / (double)snapshot->bucket_ns)).text));
}

static void paint_panel(const struct figures *figures, struct line_range area)
{
	area.top++;
	paint_heap(figures->snapshot, &area);
	area.top++;
	paint_charts(figures, area);
}

static const struct column columns[] = {
	{"GC", "a pause lasts while any capability is stopped", CELL_TEXT, 0, .get = get_name,
	 .style = STYLE_STRONG, .identity = true},
	{"COUNT", "how many there were", CELL_COUNT, 1, FIELD(count)},
	{"PAR", "how many were parallel", CELL_COUNT, 8, FIELD(parallel_count), .rare = true},
	{"TOTAL", "their time added up", CELL_DURATION, 2, FIELD(total_ns)},
	{"TIME%", "TOTAL as a share of the whole run", CELL_SHARE, 5, .get = get_share,
	 .style = STYLE_GC},
	{"MEAN", "TOTAL over COUNT", CELL_DURATION, 6, .get = get_mean},
	{"P50", "half took at most this long", CELL_DURATION, 7, FIELD(p50_ns)},
	{"P99", "99% took at most this long", CELL_DURATION, 4, FIELD(p99_ns)},
	{"P999", "99.9% took at most this long", CELL_DURATION, 9, FIELD(p999_ns)},
	{"MAX", "the longest", CELL_DURATION, 3, FIELD(max_ns)},
	{0},
};

const struct view gc_view = {
	.title = "GC & heap",
	.short_title = "GC",
	.when_empty = "No garbage collection has been seen: these figures come from GHC programs.",
	.make_rows = make_rows,
	.row_size = sizeof(struct gc_row),
	.paint_panel = paint_panel,
	.columns = columns,
	.tabs = {&slowest_view},
	.has_instance = has_instance,
};
