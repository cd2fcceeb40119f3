#include "analyzer/history/strips.h"

#include <math.h>

#include "base/clock.h"

#define RECENT_NS (2 * NS_PER_S)

/* A bucket of the period. After buckets were joined, it covers several cells of a strip. */
struct stored_bucket {
	struct draft *draft;
	size_t first_cell, cell_count;
	double length_ns;
	bool recent;
	float *levels; /* of the counters that have strips, so far */
};

size_t strips_lay_out(struct draft *draft, const struct period *period, size_t limit)
{
	struct snapshot *head = &draft->head;
	size_t first = 0;

	while (first + 1 < period_bucket_count(period) &&
	       (head->end_ns - period_bucket(period, first + 1)->start_ns) / period->bucket_ns >=
		       limit)
		first++;
	head->buckets_start_ns = period_bucket(period, first)->start_ns;
	head->bucket_ns = period->bucket_ns;
	head->bucket_count =
		bucket_axis_over(head->buckets_start_ns, head->end_ns, head->bucket_ns).count;
	return first;
}

static void add(const struct stored_bucket *stored, struct strip_ref strip, double value)
{
	float *cells = draft_strip(stored->draft, strip);

	for (size_t i = 0; cells && i < stored->cell_count; i++)
		cells[stored->first_cell + i] += (float)value;
}

static void add_share(const struct stored_bucket *stored, struct strip_ref strip, uint64_t time_ns)
{
	if (time_ns)
		add(stored, strip, time_ns / stored->length_ns);
}

static void add_run(const struct stored_bucket *stored, const uint64_t *figures)
{
	struct snapshot *head = &stored->draft->head;

	add_share(stored, head->gc.strip, figures[RUN_STOPPED_NS]);
	add(stored, head->heap.allocated_strip,
	    (double)figures[RUN_ALLOCATED] / stored->cell_count);
	if (figures[RUN_LOSSES])
		add(stored, head->lost_strip,
		    (double)max_u64(figures[RUN_LOST_EVENTS], 1) / stored->cell_count);
	if (stored->recent) {
		head->recent_events += figures[RUN_EVENTS];
		head->recent_allocated_bytes += figures[RUN_ALLOCATED];
	}
}

static float *counter_cells(struct draft *draft, size_t index)
{
	return draft_strip(
		draft,
		BUFFER_ITEMS(&draft->tables[SNAPSHOT_COUNTERS], struct counter_row)[index].strip);
}

static size_t counters_with_strips(const struct draft *draft)
{
	return min_u64(BUFFER_COUNT(&draft->tables[SNAPSHOT_COUNTERS], struct counter_row),
		       ROWS_WITH_STRIPS);
}

/* A counter holds its value until it is next set. */
static void hold_levels(const struct stored_bucket *stored, size_t from, size_t until)
{
	for (size_t i = 0; from < until && i < counters_with_strips(stored->draft); i++) {
		float *cells = counter_cells(stored->draft, i) + stored->first_cell;

		for (size_t cell = from; cell < until; cell++)
			cells[cell] = fmaxf(cells[cell], stored->levels[i]);
	}
}

static void add_level(const struct stored_bucket *stored, size_t index, const uint64_t *figures)
{
	float *cell = counter_cells(stored->draft, index) + stored->first_cell;

	*cell = fmaxf(*cell, (float)counter_max(figures));
	stored->levels[index] = (float)counter_last(figures);
}

/* A counter that was last set before the first bucket has that value in every cell. */
static void fill_still_levels(struct draft *draft, const float *levels)
{
	const struct counter_row *rows =
		BUFFER_ITEMS(&draft->tables[SNAPSHOT_COUNTERS], struct counter_row);

	for (size_t i = 0; i < counters_with_strips(draft); i++) {
		for (size_t cell = 0; isnan(levels[i]) && cell < draft->head.bucket_count; cell++)
			counter_cells(draft, i)[cell] = (float)rows[i].last;
	}
}

static void add_marks(struct draft *draft, size_t index, const uint64_t *figures)
{
	float *cells = draft_strip(
		draft, BUFFER_ITEMS(&draft->tables[SNAPSHOT_MARKS], struct mark_row)[index].strip);

	if (cells)
		cells[snapshot_bucket_at(&draft->head, figures[MARK_LAST_NS])] +=
			(float)figures[MARK_COUNT];
}

static void add_delta(const struct stored_bucket *stored, const struct tally *tally,
		      const struct figure_delta *delta)
{
	const struct tally_row *row = map_get(&tally->rows[delta->kind], delta->key);
	struct buffer *tables = stored->draft->tables;
	size_t place = row ? row->place : 0;

	if (delta->kind == DELTA_RUN) {
		add_run(stored, delta->figures);
	} else if (delta->kind == DELTA_SPAN && place) {
		struct span_row *span =
			BUFFER_ITEMS(&tables[SNAPSHOT_SPANS], struct span_row) + place - 1;

		add_share(stored, span->strip.number ? span->strip : stored->draft->head.rest_strip,
			  delta->figures[SPAN_ACTIVE_NS]);
		span->recent_count += stored->recent ? delta->figures[SPAN_COUNT] : 0;
	} else if (delta->kind == DELTA_CAP && place) {
		add_share(stored,
			  BUFFER_ITEMS(&tables[SNAPSHOT_CAPS], struct cap_row)[place - 1].strip,
			  delta->figures[CAP_RUN_NS]);
	} else if (delta->kind == DELTA_COUNTER && place && place <= ROWS_WITH_STRIPS) {
		add_level(stored, place - 1, delta->figures);
	} else if (delta->kind == DELTA_MARK && place) {
		add_marks(stored->draft, place - 1, delta->figures);
	} else if (delta->kind == DELTA_THREAD && tables[SNAPSHOT_THREADS].size) {
		const struct thread_row *threads =
			BUFFER_ITEMS(&tables[SNAPSHOT_THREADS], struct thread_row);
		size_t count = BUFFER_COUNT(&tables[SNAPSHOT_THREADS], struct thread_row);

		if (place || threads[count - 1].folded)
			add_share(stored, threads[(place ? place : count) - 1].strip,
				  thread_busy_ns(delta->figures));
	}
}

void strips_fill(struct draft *draft, const struct tally *tally, const struct period *period,
		 size_t first)
{
	struct snapshot *head = &draft->head;
	size_t count = period_bucket_count(period);
	float levels[ROWS_WITH_STRIPS];

	for (size_t i = 0; i < ROWS_WITH_STRIPS; i++)
		levels[i] = NAN;
	for (size_t i = first; i < count; i++) {
		const struct bucket *bucket = period_bucket(period, i);
		uint64_t end_ns = i + 1 < count ? bucket[1].start_ns : head->end_ns;
		struct stored_bucket stored = {
			.draft = draft,
			.first_cell = snapshot_bucket_at(head, bucket->start_ns),
			.cell_count = max_u64((end_ns - bucket->start_ns) / head->bucket_ns, 1),
			.length_ns = max_u64(end_ns - bucket->start_ns, 1),
			.recent = head->end_ns - end_ns < RECENT_NS,
			.levels = levels,
		};
		struct figure_delta delta;

		if (stored.recent)
			head->recent_ns += end_ns - bucket->start_ns;
		hold_levels(&stored, 0, 1);
		for (size_t at = 0; delta_next(&bucket->deltas, &at, &delta);) {
			if (delta.kind != DELTA_STACK)
				add_delta(&stored, tally, &delta);
		}
		hold_levels(&stored, 1, stored.cell_count);
	}
	fill_still_levels(draft, levels);
}
