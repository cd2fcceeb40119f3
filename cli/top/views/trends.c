/* Two views of one kind of row: the trends, and the heap's bands. */
#include "report/text/trends.h"

#include <math.h>

#include "cli/top/views/leads.h"

struct ranked_trend {
	struct trend_row trend;
	uint32_t place; /* in its table, from 1 */
};

#define GETTER(name, ...)                                                                          \
	static struct cell name(UNUSED const struct figures *figures, const void *item)            \
	{                                                                                          \
		const struct trend_row *row = item;                                                \
                                                                                                   \
		return (struct cell){__VA_ARGS__};                                                 \
	}

static enum style style_of(const struct trend_row *row)
{
	return row->verdict == TREND_RISING      ? STYLE_WARNING
	       : row->verdict == TREND_TOO_EARLY ? STYLE_FAINT
						 : STYLE_PLAIN;
}

static struct ranked_trend rank(const struct figures *figures, const struct trend_row *row)
{
	const struct trend_row *first = snapshot_rows(figures->snapshot, SNAPSHOT_TRENDS);
	const size_t count = snapshot_count(figures->snapshot, SNAPSHOT_TRENDS);

	if (row < first || row >= first + count)
		first = snapshot_rows(figures->snapshot, SNAPSHOT_BANDS);
	return (struct ranked_trend){*row, row - first + 1};
}

static void add_rows(const struct figures *figures, enum snapshot_table table, struct buffer *rows)
{
	snapshot_for_each (struct trend_row, trend, figures->snapshot, table) {
		const struct ranked_trend row = rank(figures, trend);

		buffer_append(rows, &row, sizeof(row));
	}
}

static void make_trends(const struct figures *figures, struct buffer *rows)
{
	add_rows(figures, SNAPSHOT_TRENDS, rows);
}

static void make_bands(const struct figures *figures, struct buffer *rows)
{
	add_rows(figures, SNAPSHOT_BANDS, rows);
}

struct link link_to_trend(const struct figures *figures, const struct trend_row *trend)
{
	const struct ranked_trend row = rank(figures, trend);

	return link_to(trend->kind == TREND_BAND ? &bands_view : &trends_view, &row);
}

static void make_parts(const struct figures *figures, struct buffer *rows)
{
	const struct trend_row *trend = figures->subject;

	if (trend->kind == TREND_RATE)
		leads_add(figures, rows, "span", link_to_span(figures, trend->name), FIGURE_NONE);
	snapshot_for_each (struct trend_row, band, figures->snapshot, SNAPSHOT_BANDS) {
		if (trend->kind == TREND_LIVE)
			leads_add(figures, rows, "heap band", link_to_trend(figures, band),
				  FIGURE_NONE);
	}
	snapshot_for_each (struct thread_group_row, group, figures->snapshot,
			   SNAPSHOT_THREAD_GROUPS) {
		if (trend->kind == TREND_THREADS)
			leads_add(figures, rows, "thread group",
				  link_to(&thread_groups_view, group), FIGURE_NONE);
	}
}

static const struct view parts_view = LEADS_VIEW("Behind it", make_parts);

GETTER(get_place, .number.part = ((const struct ranked_trend *)row)->place)
GETTER(get_unit, .text = row->kind == TREND_RATE ? "spans/s" : "")
GETTER(get_length, .number.part = row->end_ns - row->start_ns)
GETTER(get_spark, .made = trend_spark(row))
GETTER(get_first, .made = trend_value(row, row->first))
GETTER(get_latest, .made = trend_value(row, row->latest))
GETTER(get_slope, .made = trend_has_slope(row) ? trend_slope(row) : (struct units){""},
       .style = style_of(row))
GETTER(get_verdict, .text = trend_verdict(row), .style = style_of(row))
GETTER(get_first_bytes, .number.part = llround(row->first))
GETTER(get_latest_bytes, .number.part = llround(row->latest))
GETTER(get_peak_bytes, .number.part = llround(row->peak))

#define FIELD(name) .field = offsetof(struct trend_row, name)

static const struct column trend_columns[] = {
	{"#", "memory and threads, then the busiest spans", CELL_NUMBER, 0, .get = get_place,
	 .style = STYLE_FAINT, .first_sort = true},
	{"TREND", "what is measured, over up to 24 hours", CELL_TEXT, 0, FIELD(name),
	 .style = STYLE_STRONG, .identity = true},
	{"UNIT", "for a span, its rate", CELL_TEXT, 2, .get = get_unit, .identity = true},
	{"CATEGORY", "a span's", CELL_TEXT, 6, FIELD(module), .identity = true},
	{"PID", "the worker in which it grows most", CELL_NUMBER, 1, FIELD(pid), .rare = true},
	{"OVER", "how far back it reaches", CELL_DURATION, 5, .get = get_length},
	{"SHAPE", "from then until now", CELL_TEXT, 3, .get = get_spark, .style = STYLE_HEAP},
	{"FIRST", "the value then", CELL_TEXT, 4, .get = get_first, .least_width = 7},
	{"LATEST", "the value now", CELL_TEXT, 1, .get = get_latest, .least_width = 7},
	{"PER HOUR", "its slope, after the warm-up", CELL_TEXT, 2, .get = get_slope},
	{"VERDICT", "rising, falling, steady or too early", CELL_TEXT, 0, .get = get_verdict},
	{0},
};

static const struct column band_columns[] = {
	{"#", "its rank by growth", CELL_NUMBER, 0, .get = get_place, .style = STYLE_FAINT,
	 .first_sort = true},
	{"BAND", "a band of the heap profile", CELL_TEXT, 0, FIELD(name), .style = STYLE_STRONG,
	 .identity = true},
	{"SOURCE", "where it is defined", CELL_TEXT, 7, FIELD(place), .identity = true},
	{"PID", "the worker in which it grows most", CELL_NUMBER, 1, FIELD(pid), .rare = true},
	{"SHAPE", "from the first census to the latest", CELL_TEXT, 3, .get = get_spark,
	 .style = STYLE_HEAP},
	{"FIRST", "its bytes at the first census", CELL_BYTES, 6, .get = get_first_bytes},
	{"LATEST", "its bytes at the latest", CELL_BYTES, 1, .get = get_latest_bytes},
	{"PEAK", "the most that it has had", CELL_BYTES, 5, .get = get_peak_bytes},
	{"PER HOUR", "its slope, after the warm-up", CELL_TEXT, 2, .get = get_slope},
	{"VERDICT", "rising, falling, steady or too early", CELL_TEXT, 0, .get = get_verdict},
	{0},
};

const struct view trends_view = {
	.title = "Trends",
	.when_empty = "No trends yet: they start after the first second.",
	.make_rows = make_trends,
	.row_size = sizeof(struct ranked_trend),
	.tabs = {&parts_view},
	.columns = trend_columns,
};

const struct view bands_view = {
	.title = "Bands",
	.when_empty = "No heap census yet. To have them taken, link a GHC program with -rtsopts, "
		      "and start it with evtap run --heap.",
	.make_rows = make_bands,
	.row_size = sizeof(struct ranked_trend),
	.columns = band_columns,
};
