#include "cli/top/meters.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/units.h"
#include "cli/top/table_view.h"
#include "report/text/describe_causes.h"

#define LABEL_WIDTH 5
#define LEAST_METER_WIDTH 18
#define LEAST_TWO_COLUMNS 72
#define LEAST_LINES_FOR_METERS 13

struct meter_segment {
	double share;
	enum style style;
};

static double share_of(struct ratio ratio)
{
	return ratio.part == FIGURE_NONE || !ratio.whole ? 0
							 : (double)ratio.part / (double)ratio.whole;
}

/* "  GC [|||||      12%]": the text, in ASCII, lies over the end of the bar. */
static void paint_bar(struct pen pen, const char *label, struct meter_segment segment,
		      const char *text)
{
	struct pen name = pen_take(&pen, LABEL_WIDTH);

	pen_align(&name, STYLE_LABEL, label, TEXT_RIGHT);
	pen_put(&pen, STYLE_STRONG, "[");

	int width = pen_room(&pen) - 1, text_start = width - (int)strlen(text);
	int filled = (int)ceil(fmin(segment.share, 1) * width);

	for (int i = 0; i < width; i++) {
		int bar = i < filled ? '|' : ' ';

		pen_put(&pen, i < filled ? segment.style : STYLE_PLAIN, "%c",
			text_start >= 0 && i >= text_start ? text[i - text_start] : bar);
	}
	pen_put(&pen, STYLE_STRONG, "]");
}

static void paint_share(struct pen pen, const char *label, struct ratio ratio, enum style style)
{
	paint_bar(pen, label, (struct meter_segment){share_of(ratio), style},
		  units_percent(ratio.part, ratio.whole).text);
}

/* A bar each if they fit in `max_lines`, or else one for their mean. Returns the lines taken. */
static int paint_caps(struct pen pen, const struct figures *figures, int max_lines)
{
	const struct cap_row *cap = snapshot_rows(figures->snapshot, SNAPSHOT_CAPS);
	int count = (int)snapshot_enabled_caps(figures->snapshot);
	struct ratio sum = {0};
	char label[16];

	if (!count || !(figures->snapshot->flags & SNAPSHOT_HAS_SCHEDULER))
		return 0;

	int across = howmany(count, max_lines), down = howmany(count, across);
	int width = pen_room(&pen) / across;

	for (int i = 0; i < count; i++, cap++) {
		while (cap->disabled)
			cap++;

		struct ratio busy = figures_cap_share(figures, cap);
		int x = pen.x + i / down * width;

		snprintf(label, sizeof(label), count <= 10 ? "Cap%u" : "%u", cap->number);
		if (width >= LEAST_METER_WIDTH)
			paint_share((struct pen){pen.y + i % down, x, x + width}, label, busy,
				    STYLE_RUN);
		if (busy.part != FIGURE_NONE)
			sum = (struct ratio){sum.part + busy.part, sum.whole + busy.whole};
	}
	if (width >= LEAST_METER_WIDTH)
		return down;
	paint_share(pen, "Caps", sum, STYLE_RUN);
	return 1;
}

static int paint_bars(struct pen pen, const struct figures *figures, int max_cap_lines)
{
	const struct snapshot *snapshot = figures->snapshot;
	const struct heap_figures *heap = &snapshot->heap;
	int taken = paint_caps(pen, figures, max_cap_lines);
	char text[80];

	if (!(snapshot->flags & SNAPSHOT_HAS_GC))
		return taken;
	pen.y += taken;
	paint_share(pen, "GC", figures_gc_share(figures), STYLE_GC);
	pen.y++;
	snprintf(text, sizeof(text), "%s/%s", units_bytes(heap->live_bytes).text,
		 units_bytes(heap->size_bytes).text);
	paint_bar(pen, "Heap",
		  (struct meter_segment){
			  share_of((struct ratio){heap->live_bytes, heap->size_bytes}), STYLE_HEAP},
		  text);
	return taken + 2;
}

/* A figure and the words round it, whole or not at all. */
static void put_figure(struct pen *pen, const char *before, struct units figure, const char *after)
{
	if ((int)(strlen(before) + strlen(figure.text) + strlen(after)) > pen_room(pen)) {
		pen->end = pen->x;
		return;
	}
	pen_put(pen, STYLE_LABEL, "%s", before);
	pen_put(pen, STYLE_STRONG, "%s", figure.text);
	pen_put(pen, STYLE_LABEL, "%s", after);
}

static void paint_events(struct pen *pen, const struct figures *figures)
{
	const struct snapshot *snapshot = figures->snapshot;
	struct ratio rate = figures_rate(figures, snapshot->recent_events, snapshot->events);

	put_figure(pen, "Events ", units_rate(rate.part, rate.whole), "/s");
	put_figure(pen, ", ", units_count(snapshot->events), " in all");
	if (snapshot_is_complete(snapshot))
		put_figure(pen, ", ", units_count(snapshot->lost_events), " lost");
}

static void paint_spans(struct pen *pen, const struct figures *figures)
{
	uint64_t recent = 0, count = 0, open = 0;

	snapshot_for_each (struct span_row, span, figures->snapshot, SNAPSHOT_SPANS) {
		recent += span->recent_count;
		count += span->count;
		open += span->open;
	}

	struct ratio rate = figures_rate(figures, recent, count);
	put_figure(pen, "Spans  ", units_rate(rate.part, rate.whole), "/s");
	put_figure(pen, ", ", units_count(count), " in all");
	put_figure(pen, ", ", units_count(open), " open");
	if (figures->snapshot->flight_bytes)
		put_figure(pen, "; flight ", units_duration(figures->snapshot->flight_ns), "");
}

static void paint_pauses(struct pen *pen, const struct figures *figures)
{
	const struct gc_figures *gc = &figures->snapshot->gc;

	put_figure(pen, "Pauses ", units_count(gc->pause_count), "");
	if (!gc->pause_count)
		return;
	put_figure(pen, ", p99 ", units_duration(gc->p99_pause_ns), "");
	put_figure(pen, ", max ", units_duration(gc->max_pause_ns), "");
}

static void paint_allocation(struct pen *pen, const struct figures *figures)
{
	const struct snapshot *snapshot = figures->snapshot;
	uint64_t bytes = snapshot->heap.allocated_bytes;
	struct ratio rate = figures_rate(figures, snapshot->recent_allocated_bytes, bytes);
	/* GHC tells of allocation only at a collection, and there may have been none lately. */
	uint64_t per_second = bytes == FIGURE_NONE || !rate.part
				      ? FIGURE_NONE
				      : (uint64_t)(share_of(rate) * NS_PER_S);

	put_figure(pen, "Alloc  ", units_bytes(per_second), "/s");
	put_figure(pen, ", ", units_bytes(bytes), " in all");
}

static const struct {
	void (*paint)(struct pen *pen, const struct figures *figures);
	uint32_t needs;
} readings[] = {
	{paint_events},
	{paint_spans},
	{paint_pauses, SNAPSHOT_HAS_GC},
	{paint_allocation, SNAPSHOT_HAS_GC},
};

static int paint_readings(struct pen pen, const struct figures *figures, int max_lines)
{
	int taken = 0;

	for (size_t i = 0; i < ARRAY_SIZE(readings) && taken < max_lines; i++) {
		struct pen line = {pen.y + taken, pen.x, pen.end};

		if (readings[i].needs & ~figures->snapshot->flags)
			continue;
		pen_take(&line, 1);
		readings[i].paint(&line, figures);
		taken++;
	}
	return taken;
}

void meters_paint(const struct figures *figures, struct line_range *area)
{
	struct pen pen = pen_on_line(area->top);
	int height = area->bottom - area->top, width = pen_room(&pen);
	int cap_lines = MAX(height / 8, 2);

	if (height < LEAST_LINES_FOR_METERS)
		return;
	if (width < LEAST_TWO_COLUMNS) {
		pen.y += paint_bars(pen, figures, 1);
		area->top = pen.y + paint_readings(pen, figures, cap_lines);
		return;
	}

	struct pen right = pen;
	int bars = paint_bars(pen_take(&right, MAX(width / 2 - 1, width - 52)), figures, cap_lines);
	int lines = paint_readings(bars ? right : pen, figures, ARRAY_SIZE(readings));

	area->top += MAX(bars, lines);
}

static void paint_alert(struct line_range *area, enum style style, const char *text, int max_lines)
{
	struct pen pen = pen_on_line(area->top);

	pen_take(&pen, 1);
	area->top += pen_wrap(pen, style, text, MIN(max_lines, area->bottom - area->top));
}

void alerts_paint(const struct figures *figures, struct line_range *area, int max_lines)
{
	const struct snapshot *snapshot = figures->snapshot;
	const struct notice_row *notices = snapshot_rows(snapshot, SNAPSHOT_NOTICES);
	struct line_range room = {area->top, MIN(area->top + max_lines, area->bottom)};
	uint64_t lost = snapshot->lost_events;
	char text[160];

	if (snapshot->flags & SNAPSHOT_PAUSED)
		paint_alert(&room, STYLE_ALARM,
			    "TRACING IS PAUSED: 'evtap set PID resume' resumes it", 1);
	snprintf(text, sizeof(text), "LOST %s EVENT%s (%s): counts and times are too low",
		 units_exact(lost).text, lost == 1 ? "" : "S",
		 units_percent(lost, lost + snapshot->events).text);
	if (lost)
		paint_alert(&room, STYLE_ALARM, text, 1);
	else if ((snapshot->flags & (SNAPSHOT_GAPS | SNAPSHOT_DAMAGED)) == SNAPSHOT_GAPS)
		paint_alert(&room, STYLE_ALARM, "GAPS: events were missed", 1);
	snprintf(text, sizeof(text), "DAMAGED: %s of the log could not be read",
		 units_bytes(snapshot->lost_bytes).text);
	if (snapshot->flags & SNAPSHOT_DAMAGED)
		paint_alert(&room, STYLE_ALARM, text, 1);
	if (snapshot->flags & SNAPSHOT_CUT)
		paint_alert(&room, STYLE_ALARM, "CUT SHORT: the figures cover what is there", 1);
	for (size_t i = snapshot_count(snapshot, SNAPSHOT_NOTICES); i-- > 0;)
		paint_alert(&room, STYLE_WARNING, snapshot_text(snapshot, notices[i].text),
			    max_lines);
	area->top = room.top;
}

void findings_paint(const struct figures *figures, struct line_range *area, int max_lines)
{
	struct diagnosis diagnosis = diagnose(figures->snapshot);
	int count = MIN((int)diagnosis.count, max_lines);

	for (int i = 0; i < count; i++) {
		const struct symptom *symptom = &diagnosis.symptoms[i];
		struct pen pen = pen_on_line(area->top);

		pen_bind(&pen, CLICK_FINDING + i);
		pen_put(&pen, STYLE_BAD, " %-6s ", describe_symptom_kind(symptom->kind));
		area->top += pen_wrap(pen, STYLE_PLAIN,
				      describe_symptom(figures->snapshot, symptom).text,
				      3 * count <= max_lines ? 2 : 1);
	}
}
