/* Picks the rows of a snapshot that fit a screen, and hands them to the chart. */
#include "report/report.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "report/svg/chart.h"
#include "report/svg/gauges.h"
#include "report/text/describe.h"
#include "report/text/offender.h"
#include "report/text/trends.h"
#include "snapshot/figure.h"

#define MOST_WARNINGS 6
#define MOST_CAPS 8
#define MOST_THREADS 20

static const struct units timed_titles[CHART_FIGURES] = {
	{"share"}, {"total"}, {"count"}, {"p99"}, {"max"}};
static const struct units thread_titles[CHART_FIGURES] = {{"share"}, {"busy"}, {"alive"}};
static const struct units cap_titles[CHART_FIGURES] = {{"share"}, {"busy"}, {"GC"}};

static const char haskell_note[] = "A span is shaded while it is open, except during GC; a thread "
				   "or capability while it runs. Point at a row for more.";
static const char native_note[] = "A span is shaded while it is open; a thread while it is in a "
				  "span. Point at a row for more.";

struct picture {
	const struct snapshot *snapshot;
	struct chart chart;
	float *sum; /* one value a bucket, for a row that is made of others */
};

static void sum_clear(struct picture *picture)
{
	memset(picture->sum, 0, picture->snapshot->bucket_count * sizeof(float));
}

static void sum_add(struct picture *picture, struct strip_ref strip)
{
	snapshot_sum_strip(picture->snapshot, strip, 1, picture->sum);
}

/* Divides the sum by its peak or by `least`, whichever is more, and returns that. */
static float sum_scale(struct picture *picture, float least)
{
	float peak = least;

	for (size_t i = 0; i < picture->snapshot->bucket_count; i++)
		peak = MAX(peak, picture->sum[i]);
	for (size_t i = 0; i < picture->snapshot->bucket_count; i++)
		picture->sum[i] /= peak;
	return peak;
}

/* A sum of rows can exceed 100% of the time: it is then drawn against its peak. */
static const char *scale_others(struct picture *picture)
{
	return sum_scale(picture, 1) > 1 ? "this row's peak" : NULL;
}

static void add_heading(struct picture *picture, const char *name, const struct units *titles)
{
	struct chart_row heading = {.kind = CHART_HEADING, .name = name};

	if (titles)
		memcpy(heading.figures, titles, sizeof(heading.figures));
	chart_add(&picture->chart, &heading);
}

static void add_pauses(struct picture *picture, const struct gc_figures *gc)
{
	struct phrase tooltip = phrase(
		"stopped for %s, %s of the period\n%s, taking %s\npauses: p50 %s, p99 %s, max %s",
		units_duration(gc->stopped_ns).text,
		units_percent(gc->stopped_ns, snapshot_process_ns(picture->snapshot)).text,
		describe_many(gc->count, "collection").text, units_duration(gc->total_ns).text,
		units_duration(gc->p50_pause_ns).text, units_duration(gc->p99_pause_ns).text,
		units_duration(gc->max_pause_ns).text);
	struct chart_row line = {
		.kind = CHART_GC,
		.name = "GC pauses",
		.tooltip = tooltip.text,
		.figures = {units_percent(gc->stopped_ns, snapshot_process_ns(picture->snapshot)),
			    units_duration(gc->stopped_ns), units_count(gc->pause_count),
			    units_duration(gc->p99_pause_ns), units_duration(gc->max_pause_ns)},
		.values = snapshot_strip(picture->snapshot, gc->strip),
		.highlighted = picture->snapshot->offender.kind == OFFENDER_GC,
	};

	chart_add(&picture->chart, &line);
}

static void add_allocation(struct picture *picture, const struct heap_figures *heap)
{
	sum_clear(picture);
	sum_add(picture, heap->allocated_strip);

	uint64_t peak = (uint64_t)fminf(sum_scale(picture, 1), 1e18F);
	struct phrase whole = phrase("the peak, which is %s in %s", units_bytes(peak).text,
				     units_duration(picture->snapshot->bucket_ns).text);
	struct phrase tooltip =
		phrase("%s bytes allocated, %s copied\ncounted at each GC, and shaded against %s",
		       units_exact(heap->allocated_bytes).text,
		       units_exact(heap->copied_bytes).text, whole.text);
	struct chart_row line = {
		.kind = CHART_HEAP,
		.name = "allocation",
		.tooltip = tooltip.text,
		.figures = {{""}, units_bytes(heap->allocated_bytes)},
		.values = picture->sum,
		.whole = whole.text,
	};

	chart_add(&picture->chart, &line);
}

static struct phrase span_tooltip(const struct picture *picture, const struct span_row *row)
{
	struct phrase tip =
		phrase("%s ended; total %s, self %s, active %s", units_exact(row->count).text,
		       units_duration(row->total_ns).text, units_duration(row->self_ns).text,
		       units_duration(row->active_ns).text);
	char place[256];

	if (row->max_ns != FIGURE_NONE)
		tip = phrase("%s\np50 %s, p99 %s, p99.9 %s, max %s", tip.text,
			     units_duration(row->p50_ns).text, units_duration(row->p99_ns).text,
			     units_duration(row->p999_ns).text, units_duration(row->max_ns).text);
	if (row->run_ns != FIGURE_NONE)
		tip = phrase("%s\nrunning %s, runnable %s, GC %s, blocked %s", tip.text,
			     units_percent(row->run_ns, row->total_ns).text,
			     units_percent(row->runnable_ns, row->total_ns).text,
			     units_percent(row->gc_ns, row->total_ns).text,
			     units_percent(row->blocked_ns, row->total_ns).text);
	if (row->foreign_ns && row->foreign_ns != FIGURE_NONE)
		tip = phrase("%s, foreign %s", tip.text,
			     units_percent(row->foreign_ns, row->total_ns).text);
	if (row->unknown_ns && row->unknown_ns != FIGURE_NONE)
		tip = phrase("%s, unknown %s", tip.text,
			     units_percent(row->unknown_ns, row->total_ns).text);
	if (row->open || row->abandoned || row->unmatched_stops)
		tip = phrase("%s\n%s still open, %s abandoned, %s", tip.text,
			     units_exact(row->open).text, units_exact(row->abandoned).text,
			     describe_many(row->unmatched_stops, "unmatched stop").text);
	if (text_fit(place, sizeof(place), snapshot_text(picture->snapshot, row->file), 100))
		tip = phrase("%s\n%s:%u", tip.text, place, row->line);
	return tip;
}

static bool is_offending_span(const struct snapshot *snapshot, const struct span_row *row)
{
	return snapshot->offender.kind == OFFENDER_SPAN &&
	       !strcmp(snapshot_text(snapshot, row->name),
		       snapshot_text(snapshot, snapshot->offender.name));
}

static void add_span(struct picture *picture, const struct span_row *row)
{
	const struct snapshot *snapshot = picture->snapshot;
	const char *category = snapshot_text(snapshot, row->category);
	struct phrase name = phrase("%s%s%s", category, *category ? ": " : "",
				    describe_span(snapshot, row).text);
	struct phrase tooltip = span_tooltip(picture, row);
	struct chart_row line = {
		.kind = CHART_SPAN,
		.name = name.text,
		.tooltip = tooltip.text,
		.figures = {units_percent(row->active_ns, snapshot_process_ns(picture->snapshot)),
			    units_duration(row->total_ns), units_count(row->count),
			    units_duration(row->p99_ns), units_duration(row->max_ns)},
		.values = snapshot_strip(snapshot, row->strip),
		.highlighted = is_offending_span(snapshot, row),
	};

	chart_add(&picture->chart, &line);
}

static void add_other_spans(struct picture *picture, const struct span_row *rows, size_t count)
{
	struct span_row all = {.max_ns = FIGURE_NONE};
	uint64_t names = 0;

	sum_clear(picture);
	sum_add(picture, picture->snapshot->rest_strip);
	for (const struct span_row *row = rows; row < rows + count; row++) {
		if (is_offending_span(picture->snapshot, row))
			continue;
		names += MAX(row->folded, 1);
		figure_set_merge(&span_figure_set, &all, row);
		sum_add(picture, row->strip);
	}

	struct phrase name = describe_many(names, "other");
	struct chart_row line = {
		.kind = CHART_SPAN,
		.name = name.text,
		.figures = {{""},
			    units_duration(all.total_ns),
			    units_count(all.count),
			    {""},
			    units_duration(all.max_ns)},
		.values = picture->sum,
		.whole = scale_others(picture),
	};

	chart_add(&picture->chart, &line);
}

/* How many of `count` rows get a line of their own, when the last line must hold the rest. */
static size_t shown_of(size_t count, size_t room)
{
	return count > MAX(room, 1) ? MAX(room, 1) - 1 : count;
}

static void add_spans(struct picture *picture, size_t room)
{
	const struct span_row *rows = snapshot_rows(picture->snapshot, SNAPSHOT_SPANS);
	size_t count = snapshot_count(picture->snapshot, SNAPSHOT_SPANS),
	       shown = shown_of(count, room);

	if (!count)
		return;
	add_heading(picture, "Spans", timed_titles);
	for (size_t i = 0; i < shown; i++)
		add_span(picture, &rows[i]);
	for (size_t i = shown; i < count; i++) {
		if (is_offending_span(picture->snapshot, &rows[i]))
			add_span(picture, &rows[i]);
	}
	if (shown < count)
		add_other_spans(picture, rows + shown, count - shown);
}

static bool is_offending_thread(const struct snapshot *snapshot, const struct thread_row *row)
{
	const struct instance_row *offender = offender_instance(snapshot);

	return offender && !row->folded && offender->thread == row->id &&
	       offender->native == row->native;
}

static void add_thread(struct picture *picture, const struct thread_row *row, const float *values,
		       const char *whole)
{
	bool runs = row->run_ns != FIGURE_NONE;
	uint64_t busy_ns = runs ? row->run_ns : row->span_ns;
	struct phrase name = describe_thread(picture->snapshot, row);
	struct phrase tooltip =
		phrase("%s for %s", runs ? "running" : "in spans", units_duration(busy_ns).text);
	struct chart_row line = {
		.kind = CHART_THREAD,
		.name = name.text,
		.tooltip = tooltip.text,
		.figures = {units_percent(busy_ns, snapshot_length_ns(picture->snapshot)),
			    units_duration(busy_ns)},
		.values = values,
		.whole = whole,
	};

	if (!row->folded) {
		line.highlighted = is_offending_thread(picture->snapshot, row);
		line.figures[2] = units_duration(row->finished_ns - row->born_ns);
		line.born_ns = row->born_ns;
		line.finished_ns = row->finished_ns;
	}
	chart_add(&picture->chart, &line);
}

static void add_threads(struct picture *picture, size_t room)
{
	const struct snapshot *snapshot = picture->snapshot;
	const struct thread_row *rows = snapshot_rows(snapshot, SNAPSHOT_THREADS);
	size_t count = snapshot_count(snapshot, SNAPSHOT_THREADS), shown = shown_of(count, room);

	if (!count)
		return;
	if (shown == count && rows[count - 1].folded)
		shown--;
	add_heading(picture, "Threads", thread_titles);
	for (size_t i = 0; i < shown; i++)
		add_thread(picture, &rows[i], snapshot_strip(snapshot, rows[i].strip), NULL);
	if (shown == count)
		return;

	struct thread_row others = describe_other_threads(snapshot, shown);

	sum_clear(picture);
	for (size_t i = shown; i < count; i++) {
		if (!is_offending_thread(snapshot, &rows[i])) {
			sum_add(picture, rows[i].strip);
			continue;
		}
		add_thread(picture, &rows[i], snapshot_strip(snapshot, rows[i].strip), NULL);
		others.folded--;
		others.run_ns -= zero_if_unknown(rows[i].run_ns);
		others.span_ns -= zero_if_unknown(rows[i].span_ns);
	}
	add_thread(picture, &others, picture->sum, scale_others(picture));
}

/* One row for the mean of `count` neighbours. */
static void add_cap_group(struct picture *picture, const struct cap_row *rows, size_t count)
{
	bool has_gc = picture->snapshot->flags & SNAPSHOT_HAS_GC;
	struct cap_row all = {0};
	struct phrase name = describe_cap(&rows[0]);

	sum_clear(picture);
	for (size_t i = 0; i < count; i++) {
		figure_set_merge(&cap_figure_set, &all, &rows[i]);
		sum_add(picture, rows[i].strip);
	}
	sum_scale(picture, (float)count);
	if (rows[0].pid != rows[count - 1].pid)
		name = phrase("%s to %s", name.text, describe_cap(&rows[count - 1]).text);
	else if (count > 1)
		name = phrase("%scaps %u-%u", describe_pid(rows[0].pid).text, rows[0].number,
			      rows[count - 1].number);

	struct chart_row line = {
		.kind = CHART_CAP,
		.name = name.text,
		.tooltip = "shaded while running Haskell threads",
		.figures = {units_percent(all.run_ns, all.period_ns), units_duration(all.run_ns),
			    units_percent(has_gc ? all.gc_ns : FIGURE_NONE, all.period_ns)},
		.values = picture->sum,
	};

	chart_add(&picture->chart, &line);
}

static void add_caps(struct picture *picture, size_t count)
{
	const struct cap_row *rows = snapshot_rows(picture->snapshot, SNAPSHOT_CAPS);
	size_t group = howmany(count, MOST_CAPS);

	add_heading(picture, "Capabilities", cap_titles);
	for (size_t i = 0; i < count; i += group)
		add_cap_group(picture, rows + i, MIN(group, count - i));
}

static void add_warnings(struct picture *picture)
{
	struct phrase warning;
	struct chart_row line = {.kind = CHART_WARNING, .name = warning.text};
	size_t cursor = 0;

	for (size_t line_number = 0; describe_offender(picture->snapshot, &line_number, &warning);)
		chart_add(&picture->chart,
			  &(struct chart_row){CHART_WARNING, warning.text, .highlighted = true});
	for (int i = 0; i < MOST_WARNINGS && describe_warning(picture->snapshot, &cursor, &warning);
	     i++)
		chart_add(&picture->chart, &line);
}

static void add_rows(struct picture *picture)
{
	const struct snapshot *snapshot = picture->snapshot;
	size_t spans = snapshot_count(snapshot, SNAPSHOT_SPANS);
	size_t threads = snapshot_count(snapshot, SNAPSHOT_THREADS);
	size_t caps = snapshot->flags & SNAPSHOT_HAS_SCHEDULER
			      ? snapshot_count(snapshot, SNAPSHOT_CAPS)
			      : 0;
	size_t counters = gauges_counter_rows(snapshot);

	add_warnings(picture);
	if (snapshot->flags & SNAPSHOT_HAS_GC) {
		add_heading(picture, "Memory", timed_titles);
		add_pauses(picture, &snapshot->gc);
		if (knows_allocation(snapshot))
			add_allocation(picture, &snapshot->heap);
	} else if (!spans && !threads && !caps && !snapshot_count(snapshot, SNAPSHOT_MARKS)) {
		add_heading(picture, "Nothing happened in this period", NULL);
	}

	/* Spans come first, but leave the threads a third of the room if they can use it. */
	size_t room = chart_room(&picture->chart, !!spans + !!threads + !!caps + !!counters);

	room -= MIN(room, MIN(caps, MOST_CAPS) + counters);

	size_t span_room = MIN(spans, room - MIN(threads, room / 3));

	add_spans(picture, span_room);
	add_threads(picture, MIN(room - span_room, MOST_THREADS));
	if (caps)
		add_caps(picture, caps);
	gauges_add_counters(&picture->chart, snapshot, picture->sum);
	gauges_add_marks(&picture->chart, snapshot, picture->sum);
}

int report_svg(FILE *out, const struct snapshot *snapshot)
{
	struct phrase title = describe_program(snapshot), period = describe_period(snapshot);
	struct picture picture = {
		.snapshot = snapshot,
		.sum = calloc(snapshot->bucket_count + 1UL, sizeof(float)),
	};

	if (!picture.sum)
		return -ENOMEM;
	picture.chart = (struct chart){
		.title = title.text,
		.subtitle = period.text,
		.footnote = snapshot->flags & SNAPSHOT_HAS_SCHEDULER ? haskell_note : native_note,
		.start_ns =
			snapshot->bucket_count ? snapshot->buckets_start_ns : snapshot->start_ns,
		.end_ns = snapshot->end_ns,
		.bucket_ns = snapshot->bucket_ns,
		.bucket_count = snapshot->bucket_count,
		.unix_ns_at_zero = snapshot->unix_ns_at_zero,
		.lost = snapshot_strip(snapshot, snapshot->lost_strip),
		.annex = trends_annex(snapshot),
		.has_highlight = snapshot->offender.kind != OFFENDER_NONE,
		.highlight_from_ns = snapshot->offender.start_ns,
		.highlight_to_ns = snapshot->offender.end_ns,
	};
	add_rows(&picture);
	free(picture.sum);
	return chart_finish(&picture.chart, out);
}
