#include "analyzer/history/trends.h"

#include <math.h>

#include "analyzer/state.h"

#define REACH_NS (NS_PER_S * 24 * 3600)
#define LONGEST_CELL_NS (REACH_NS / TREND_POINTS_MAX)
#define SHORTEST_CELL_NS (LONGEST_CELL_NS / 1024)

#define PREFETCH_SLOTS 64

#define for_each_series(name, trends)                                                              \
	for (struct trend_series * (name) = (trends)->series;                                      \
	     (name) < (trends)->series + ARRAY_SIZE((trends)->series); (name)++)

void trends_start(struct analyzer *analyzer)
{
	struct trends *trends = &analyzer->trends;

	memset(trends, 0, sizeof(*trends));
	trends->start_ns = trends->turned_ns = analyzer->now_ns;
	trends->cell_ns = SHORTEST_CELL_NS;
	trends->due_ns = analyzer->now_ns + SHORTEST_CELL_NS;
}

/* Cell i moves to (i - dropped) / joined. */
static void repack(struct trends *trends, uint64_t dropped, size_t joined)
{
	for_each_series (series, trends) {
		for (size_t i = 0; i < TREND_POINTS_MAX; i++) {
			struct trend_cell cell = series->cells[i];

			series->cells[i] = (struct trend_cell){0};
			if (i < dropped)
				continue;

			struct trend_cell *to = &series->cells[(i - dropped) / joined];

			to->count += cell.count;
			to->time_ns += cell.time_ns;
			to->value += cell.value;
		}
	}
	trends->start_ns += dropped * trends->cell_ns;
	trends->cell_ns *= joined;
}

/* Makes room for the time, which is no earlier than any before it. */
static size_t cell_at(struct trends *trends, uint64_t time_ns)
{
	for (;;) {
		uint64_t cell = (time_ns - trends->start_ns) / trends->cell_ns;

		if (cell < TREND_POINTS_MAX)
			return cell;
		if (trends->cell_ns < LONGEST_CELL_NS)
			repack(trends, 0, 2);
		else
			repack(trends, cell - (TREND_POINTS_MAX - 1), 1);
	}
}

static void add_to_cell(struct trend_cell *cell, struct trend_point point, double weight)
{
	cell->count += weight;
	cell->time_ns += weight * point.time_ns;
	cell->value += weight * point.value;
}

static void add(struct trends *trends, struct trend_series *series, uint64_t time_ns, double value)
{
	struct trend_point point = {(double)time_ns, value};

	add_to_cell(&series->cells[cell_at(trends, time_ns)], point, 1);
	if (!series->first.time_ns && !series->first.value)
		series->first = point;
	series->before_latest = series->latest;
	series->latest = point;
	series->peak = fmax(series->peak, value);
}

void trends_note(struct analyzer *analyzer, enum trend_kind kind, uint64_t bytes)
{
	struct trends *trends = &analyzer->trends;

	if (trends->cell_ns)
		add(trends, &trends->series[kind], analyzer->now_ns, (double)bytes);
	trends->has_exited &= kind != TREND_LIVE;
}

void trends_on_exit(struct analyzer *analyzer)
{
	struct trends *trends = &analyzer->trends;
	struct trend_series *live = &trends->series[TREND_LIVE];
	size_t end = TREND_POINTS_MAX;

	while (end && !live->cells[end - 1].count)
		end--;
	if (end && !trends->has_exited) {
		add_to_cell(&live->cells[end - 1], live->latest, -1);
		live->latest = live->before_latest;
	}
	trends->has_exited = true;
}

/* Gives the label a series if it is much busier than one that has one. */
static void offer(struct trends *trends, struct label *label)
{
	struct trend_series *rates = trends->series + TREND_RATE, *weakest = rates;

	for (struct trend_series *series = rates; series < rates + TREND_LABELS; series++) {
		if (series->label == label)
			return;
		if (weakest->label &&
		    (!series->label || series->label->pace < weakest->label->pace))
			weakest = series;
	}
	/* A series with no points yet is given up for any busier label. */
	if (!weakest->label ||
	    label->pace > weakest->label->pace * (weakest->latest.time_ns ? 2.0F : 1.0F))
		*weakest = (struct trend_series){.label = label};
}

static void add_rates(struct analyzer *analyzer, uint64_t time_ns)
{
	struct trends *trends = &analyzer->trends;
	double seconds = (double)(analyzer->now_ns - trends->turned_ns) / NS_PER_S;
	const struct map *rows = &analyzer->totals.rows[DELTA_SPAN];
	const struct tally_row *row;

	for (size_t at = 0, ahead = PREFETCH_SLOTS; (row = map_next(rows, &at));) {
		const struct tally_row *later = map_next(rows, &ahead);

		if (later) {
			__builtin_prefetch(later);
			__builtin_prefetch(&later->figures[SPAN_COUNT]);
			__builtin_prefetch(&((struct label *)names_at(&analyzer->labels,
								      rows->slots[ahead - 1].key))
						    ->pace);
		}

		struct label *label = (struct label *)names_at(&analyzer->labels, row->key);

		label->rate =
			(float)((double)(row->figures[SPAN_COUNT] - label->counted) / seconds);
		label->counted = row->figures[SPAN_COUNT];
		label->pace += (label->rate - label->pace) / 16;
		if (label->rate)
			offer(trends, label);
	}
	for_each_series (series, trends) {
		if (series->label)
			add(trends, series, time_ns, series->label->rate);
	}
}

uint64_t trends_turn(struct analyzer *analyzer, uint64_t until_ns)
{
	struct trends *trends = &analyzer->trends;
	uint64_t now_ns = analyzer->now_ns;
	size_t threads = analyzer->threads.by_key.count + analyzer->threads.forgotten_count;

	if (!trends->cell_ns)
		return TIME_NEVER;
	if (now_ns < trends->due_ns)
		return trends->due_ns;
	if (threads || trends->series[TREND_THREADS].peak)
		add(trends, &trends->series[TREND_THREADS], now_ns - 1, (double)threads);
	add_rates(analyzer, now_ns - 1);
	trends->turned_ns = now_ns;

	if (analyzer->opts.to_ns)
		until_ns = min_u64(until_ns, analyzer->opts.to_ns);

	/* After a long time with no events, only its last day needs cells. */
	size_t cell = cell_at(trends, max_u64(now_ns, until_ns - min_u64(until_ns, REACH_NS)));

	trends->due_ns = trends->start_ns + (cell + 1) * trends->cell_ns;
	if (trends->due_ns <= now_ns || trends->start_ns > TIME_NEVER - 2 * REACH_NS)
		trends->due_ns = TIME_NEVER;
	return trends->due_ns;
}

static void add_row(struct draft *draft, const struct analyzer *analyzer, enum trend_kind kind,
		    const struct trend_series *series)
{
	static const char *const names[] = {"live bytes", "resident memory", "threads"};
	struct trend_point points[TREND_POINTS_MAX];
	struct trend_row row = {
		.kind = kind, .end_ns = analyzer->now_ns, .latest = series->latest.value};
	size_t count = 0;

	for (const struct trend_cell *cell = series->cells; cell < series->cells + TREND_POINTS_MAX;
	     cell++) {
		if (!cell->count)
			continue;
		points[count] = (struct trend_point){cell->time_ns / cell->count,
						     cell->value / cell->count};
		row.peak = fmax(row.peak, points[count++].value);
	}
	if (!count)
		return;

	bool is_whole = series->first.time_ns >= (double)analyzer->trends.start_ns;
	struct trend_point first = is_whole ? series->first : *points;

	row.start_ns = first.time_ns < (double)row.end_ns ? (uint64_t)first.time_ns : row.end_ns;
	row.first = first.value;
	row.peak = is_whole ? series->peak : fmax(row.peak, row.latest);
	row.name = draft_add_text(
		draft, series->label ? series->label->name.text
				     : (struct strview){names[kind], strlen(names[kind])});
	if (series->label)
		row.module = draft_add_text(draft, series->label->name.category);
	trend_fit(&row, points, count);
	trend_sketch(&row, points, count);
	draft_add_row(draft, SNAPSHOT_TRENDS, &row);
}

void trends_add_rows(struct draft *draft, const struct analyzer *analyzer)
{
	const struct trend_series *all = analyzer->trends.series, *rates[TREND_LABELS];
	size_t count = 0;

	for (enum trend_kind kind = 0; kind < TREND_RATE; kind++)
		add_row(draft, analyzer, kind, &all[kind]);
	for (const struct trend_series *series = all + TREND_RATE;
	     count < TREND_LABELS && series->label; series++) {
		size_t at = count++;

		for (; at && rates[at - 1]->label->pace < series->label->pace; at--)
			rates[at] = rates[at - 1];
		rates[at] = series;
	}
	for (size_t i = 0; i < count; i++)
		add_row(draft, analyzer, TREND_RATE, rates[i]);
}
