#include "analyzer/history/trends.h"

#include <math.h>

#include "analyzer/spans/labels.h"
#include "analyzer/threads/groups.h"

#define REACH_NS (NS_PER_S * 24 * 3600)
#define LONGEST_CELL_NS (REACH_NS / TREND_POINTS_MAX)
#define SHORTEST_CELL_NS (LONGEST_CELL_NS / 1024)

#define ROWS_AT_ONCE 256
#define PREFETCH_LABELS 16

#define for_each_series(name, trends)                                                              \
	for (struct trend_series * (name) = (trends)->series;                                      \
	     (name) < (trends)->series + ARRAY_SIZE((trends)->series); (name)++)

void trends_start(struct analyzer *analyzer)
{
	struct trends *trends = &analyzer->trends;

	trends_finish(analyzer);
	memset(trends, 0, sizeof(*trends));
	trends->start_ns = trends->turned_ns = analyzer->now_ns;
	trends->cell_ns = SHORTEST_CELL_NS;
	trends->due_ns = analyzer->now_ns + SHORTEST_CELL_NS;
	for (size_t i = 0; i < names_count(&analyzer->labels); i++)
		labels_at(analyzer, i)->counted = 0;
}

void trends_finish(struct analyzer *analyzer)
{
	buffer_finish(&analyzer->trends.rates);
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
			to->work += cell.work;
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
	cell->work += weight * point.work;
}

static double events_so_far(const struct analyzer *analyzer)
{
	const struct tally_row *drained = map_get(&analyzer->totals.rows[DELTA_RUN], 0);

	return (double)(analyzer->run[RUN_EVENTS] + (drained ? drained->figures[RUN_EVENTS] : 0));
}

static void add(struct analyzer *analyzer, struct trend_series *series, uint64_t time_ns,
		double value)
{
	struct trends *trends = &analyzer->trends;
	struct trend_point point = {(double)time_ns, value, events_so_far(analyzer)};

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
		add(analyzer, &trends->series[kind], analyzer->now_ns, (double)bytes);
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

/* The series has a label. */
static struct label_rate *rate_of(const struct trends *trends, const struct trend_series *series)
{
	return &BUFFER_ITEMS(&trends->rates, struct label_rate)[series->label - 1];
}

/* The first series for a rate that has no label, or else the one with the least busy label. */
static struct trend_series *find_weakest(struct trends *trends)
{
	struct trend_series *rates = trends->series + TREND_RATE, *weakest = rates;

	for (struct trend_series *series = rates; series < rates + TREND_LABELS; series++) {
		if (weakest->label && (!series->label || rate_of(trends, series)->pace <
								 rate_of(trends, weakest)->pace))
			weakest = series;
	}
	return weakest;
}

/*
 * Brings the label's pace up to date, and gives it the weakest series if it is much busier. Returns
 * the series that is the weakest after that.
 */
static struct trend_series *offer(struct trends *trends, struct trend_series *weakest,
				  uint32_t index)
{
	struct label_rate *label = &BUFFER_ITEMS(&trends->rates, struct label_rate)[index];

	label->pace += (label->rate - label->pace) / 16;
	if (label->has_series)
		return find_weakest(trends);
	/* A series with no points yet is given up for any busier label. */
	if ((weakest->label && label->pace <= rate_of(trends, weakest)->pace *
						      (weakest->latest.time_ns ? 2.0F : 1.0F)) ||
	    !label->rate)
		return weakest;
	if (weakest->label)
		rate_of(trends, weakest)->has_series = false;
	label->has_series = true;
	/* The first rate is that of the time since the last turn. */
	*weakest = (struct trend_series){.label = index + 1,
					 .first = {(double)trends->turned_ns, label->rate}};
	return find_weakest(trends);
}

static bool measure_rates(struct analyzer *analyzer)
{
	const double seconds = (double)(analyzer->now_ns - analyzer->trends.turned_ns) / NS_PER_S;
	const size_t count = names_count(&analyzer->labels);
	struct label_rate *rates =
		buffer_extend_to(&analyzer->trends.rates, count * sizeof(*rates));

	if (!count || !analyzer_got(analyzer, rates))
		return false;
	for (size_t i = 0; i < count; i++) {
		struct label *label = labels_at(analyzer, i);

		if (i + PREFETCH_LABELS < count)
			__builtin_prefetch(&labels_at(analyzer, i + PREFETCH_LABELS)->counted, 1);
		rates[i].rate =
			(float)((double)(label->figures[SPAN_COUNT] - label->counted) / seconds);
		label->counted = label->figures[SPAN_COUNT];
	}
	return true;
}

static void add_rates(struct analyzer *analyzer, uint64_t time_ns)
{
	const struct map *rows = &analyzer->totals.rows[DELTA_SPAN];
	struct trends *trends = &analyzer->trends;
	struct map_slot found[ROWS_AT_ONCE];

	if (!measure_rates(analyzer))
		return;

	struct trend_series *weakest = find_weakest(trends);

	for (size_t at = 0, count; (count = map_next_many(rows, &at, found, ROWS_AT_ONCE));) {
		for (size_t i = 0; i < count; i++)
			weakest = offer(trends, weakest, found[i].key);
	}
	for_each_series (series, trends) {
		if (series->label)
			add(analyzer, series, time_ns, rate_of(trends, series)->rate);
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
		add(analyzer, &trends->series[TREND_THREADS], now_ns - 1, (double)threads);
	groups_note_count(analyzer, threads);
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
		points[count] =
			(struct trend_point){cell->time_ns / cell->count, cell->value / cell->count,
					     cell->work / cell->count};
		row.peak = fmax(row.peak, points[count++].value);
	}
	if (!count)
		return;

	bool is_whole = series->first.time_ns >= (double)analyzer->trends.start_ns;
	struct trend_point first = is_whole ? series->first : *points;

	row.start_ns = first.time_ns < (double)row.end_ns ? (uint64_t)first.time_ns : row.end_ns;
	row.first = first.value;
	row.peak = is_whole ? series->peak : fmax(row.peak, row.latest);
	if (series->label) {
		const struct name *name = &labels_at(analyzer, series->label - 1)->name;

		row.name = draft_add_text(draft, name->text);
		row.module = draft_add_text(draft, name->category);
	} else {
		row.name = draft_add_text(draft, strview_of(names[kind]));
	}
	trend_fit(&row, points, count);
	trend_sketch(&row, points, count);
	draft_add_row(draft, SNAPSHOT_TRENDS, &row);
}

void trends_add_rows(struct draft *draft, const struct analyzer *analyzer)
{
	const struct trends *trends = &analyzer->trends;
	const struct trend_series *all = trends->series, *rates[TREND_LABELS];
	size_t count = 0;

	for (enum trend_kind kind = 0; kind < TREND_RATE; kind++)
		add_row(draft, analyzer, kind, &all[kind]);
	for (const struct trend_series *series = all + TREND_RATE;
	     count < TREND_LABELS && series->label; series++) {
		size_t at = count++;

		for (; at && rate_of(trends, rates[at - 1])->pace < rate_of(trends, series)->pace;
		     at--)
			rates[at] = rates[at - 1];
		rates[at] = series;
	}
	for (size_t i = 0; i < count; i++)
		add_row(draft, analyzer, TREND_RATE, rates[i]);
}
