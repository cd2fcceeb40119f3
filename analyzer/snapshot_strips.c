#include "analyzer/snapshot_strips.h"

#include "base/clock.h"

#define RECENT_NS (2 * NS_PER_S)

/* One stored bucket, which may be several of the snapshot's. */
struct stretch {
	struct draft *draft;
	size_t first_cell, cell_count;
	double length_ns;
	bool recent;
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
	head->bucket_count = max_u64(
		(head->end_ns - head->buckets_start_ns + head->bucket_ns - 1) / head->bucket_ns, 1);
	return first;
}

static void add(const struct stretch *stretch, struct strip_ref strip, double value)
{
	float *cells = draft_strip(stretch->draft, strip);

	for (size_t i = 0; cells && i < stretch->cell_count; i++)
		cells[stretch->first_cell + i] += (float)value;
}

static void add_share(const struct stretch *stretch, struct strip_ref strip, uint64_t time_ns)
{
	if (time_ns)
		add(stretch, strip, time_ns / stretch->length_ns);
}

static void add_run(const struct stretch *stretch, const uint64_t *figures)
{
	struct snapshot *head = &stretch->draft->head;

	add_share(stretch, head->gc.strip, figures[RUN_STOPPED_NS]);
	add(stretch, head->heap.allocated_strip,
	    (double)figures[RUN_ALLOCATED] / stretch->cell_count);
	if (figures[RUN_LOSSES])
		add(stretch, head->lost_strip,
		    (double)max_u64(figures[RUN_LOST_EVENTS], 1) / stretch->cell_count);
	if (stretch->recent) {
		head->recent_events += figures[RUN_EVENTS];
		head->recent_allocated_bytes += figures[RUN_ALLOCATED];
	}
}

static void add_record(const struct stretch *stretch, const struct tally *tally,
		       const struct record *record)
{
	const struct tally_row *row = map_get(&tally->rows[record->kind], record->key);
	struct buffer *tables = stretch->draft->tables;
	size_t place = row ? row->place : 0;

	if (record->kind == RECORD_RUN) {
		add_run(stretch, record->figures);
	} else if (record->kind == RECORD_SPAN && place) {
		struct span_row *span =
			BUFFER_ITEMS(&tables[SNAPSHOT_SPANS], struct span_row) + place - 1;

		add_share(stretch,
			  span->strip.number ? span->strip : stretch->draft->head.rest_strip,
			  record->figures[SPAN_ACTIVE_NS]);
		span->recent_count += stretch->recent ? record->figures[SPAN_COUNT] : 0;
	} else if (record->kind == RECORD_CAP && place) {
		add_share(stretch,
			  BUFFER_ITEMS(&tables[SNAPSHOT_CAPS], struct cap_row)[place - 1].strip,
			  record->figures[CAP_RUN_NS]);
	} else if (record->kind == RECORD_THREAD && tables[SNAPSHOT_THREADS].size) {
		const struct thread_row *threads =
			BUFFER_ITEMS(&tables[SNAPSHOT_THREADS], struct thread_row);
		size_t count = BUFFER_COUNT(&tables[SNAPSHOT_THREADS], struct thread_row);

		if (place || threads[count - 1].folded)
			add_share(stretch, threads[(place ? place : count) - 1].strip,
				  thread_busy_ns(record->figures));
	}
}

void strips_fill(struct draft *draft, const struct tally *tally, const struct period *period,
		 size_t first)
{
	struct snapshot *head = &draft->head;
	size_t count = period_bucket_count(period);

	for (size_t i = first; i < count; i++) {
		const struct bucket *bucket = period_bucket(period, i);
		uint64_t end_ns = i + 1 < count ? bucket[1].start_ns : head->end_ns;
		size_t cell = (bucket->start_ns - head->buckets_start_ns) / head->bucket_ns;
		struct stretch stretch = {
			.draft = draft,
			.first_cell = min_u64(cell, head->bucket_count - 1),
			.cell_count = max_u64((end_ns - bucket->start_ns) / head->bucket_ns, 1),
			.length_ns = max_u64(end_ns - bucket->start_ns, 1),
			.recent = head->end_ns - end_ns < RECENT_NS,
		};
		struct record record;

		if (stretch.recent)
			head->recent_ns += end_ns - bucket->start_ns;
		for (size_t at = 0; record_next(&bucket->records, &at, &record);)
			add_record(&stretch, tally, &record);
	}
}
