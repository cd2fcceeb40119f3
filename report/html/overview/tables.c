/*
 * The analyzer's deltas by bucket, for the tables that follow the selection. For each bucket in
 * which it has any, a row has: the bucket, its figures, then its histogram's size and bytes.
 */
#include "analyzer/gc/gc.h"
#include "analyzer/spans/sites.h"
#include "analyzer/threads/waits.h"
#include "report/html/part.h"
#include "report/text/describe.h"

#define PACKED_BYTES_MAX (560 * 1024)
#define CONVOY_THREAD_BITS 20 /* so that the figure fits a double */

struct overview_row {
	const struct tally_row *whole; /* NULL in the row for all the others */
	bool touched;
	uint64_t figures[DELTA_FIGURES_MAX];
	struct histogram histogram;
	struct buffer packed;
};

struct rows {
	struct overview_row *all; /* the last is for the others */
	size_t count;
	struct map by_key;
};

static void put_span(struct json *json, const struct analyzer *analyzer,
		     const struct tally_row *row)
{
	const struct label *label = (struct label *)names_at(&analyzer->labels, row->key);

	json_strview(json, "name", label->name.text);
	json_strview(json, "category", label->name.category);
	json_bool(json, "hasStates", label->has_states);
	json_bool(json, "hasThreads", label->has_threads);
	json_figure(json, "open", label->open[false] + label->open[true]);
}

static void put_thread(struct json *json, const struct analyzer *analyzer UNUSED,
		       const struct tally_row *row)
{
	json_strview(json, "name", row->text);
}

static void put_cap(struct json *json, const struct analyzer *analyzer, const struct tally_row *row)
{
	json_figure(json, "added", caps_at(analyzer, row->key + 1)->added_ns);
}

static void put_counter(struct json *json, const struct analyzer *analyzer,
			const struct tally_row *row)
{
	json_strview(json, "name", names_at(&analyzer->gauges[GAUGE_COUNTER], row->key)->text);
}

static void put_mark(struct json *json, const struct analyzer *analyzer,
		     const struct tally_row *row)
{
	json_strview(json, "name", names_at(&analyzer->gauges[GAUGE_MARK], row->key)->text);
}

static void put_wait(struct json *json, const struct analyzer *analyzer,
		     const struct tally_row *row)
{
	struct wait_key key = wait_key_unpack(row->key);

	if (key.label) {
		json_strview(json, "name", names_at(&analyzer->labels, key.label - 1)->text);
		json_strview(json, "outermost",
			     names_at(&analyzer->labels, key.outermost - 1)->text);
	}
	json_string(json, "reason", describe_reason(key.reason));
	if (key.waker >= WAKER_NAMED)
		json_strview(json, "waker",
			     names_at(&analyzer->wakers, key.waker - WAKER_NAMED)->text);
	else
		json_string(json, "waker",
			    describe_wakers(json->snapshot,
					    &(struct wait_row){.waker_kind = key.waker}));
}

static uint64_t weigh_count(const uint64_t *figures)
{
	return figures[0];
}

#define FIGURES(...) ((const char *const[DELTA_FIGURES_MAX + 1]){__VA_ARGS__})

/* The script adds up a figure whose name starts with "max" or "last" by taking the largest. */
static const struct kind {
	const char *name;
	size_t row_limit;
	uint64_t (*weigh)(const uint64_t *figures);
	void (*put)(struct json *json, const struct analyzer *analyzer,
		    const struct tally_row *row);
	const char *const *figures; /* those with no name are left out */
} kinds[DELTA_KINDS] = {
	[DELTA_RUN] =
		{"run", 1,
		 .figures = FIGURES(
			 [RUN_EVENTS] = "events", [RUN_LOST_EVENTS] = "lostEvents",
			 [RUN_LOST_BYTES] = "lostBytes", [RUN_LATE_EVENTS] = "lateEvents",
			 [RUN_UNTRACED_NS] = "untraced", [RUN_STOPPED_NS] = "stopped",
			 [RUN_SYNC_NS] = "sync", [RUN_PAUSES] = "count",
			 [RUN_NONMOVING_SYNCS] = "syncs", [RUN_NONMOVING_SYNC_NS] = "syncTime",
			 [RUN_NONMOVING_CYCLES] = "cycles", [RUN_NONMOVING_CYCLE_NS] = "cycleTime",
			 [RUN_ALLOCATED] = "allocated", [RUN_COPIED] = "copied",
			 [RUN_PARALLEL_COPIED] = "parallelCopied", [RUN_BALANCED] = "balanced",
			 [RUN_LIVE_SAMPLES] = "liveSamples", [RUN_SPARKS_CREATED] = "created",
			 [RUN_SPARKS_DUD] = "dud", [RUN_SPARKS_OVERFLOWED] = "overflowed",
			 [RUN_SPARKS_CONVERTED] = "converted", [RUN_SPARKS_COLLECTED] = "collected",
			 [RUN_SPARKS_FIZZLED] = "fizzled", [RUN_MAX_PAUSE_NS] = "max",
			 [RUN_MAX_NONMOVING_SYNC_NS] = "maxSync",
			 [RUN_MAX_NONMOVING_CYCLE_NS] = "maxCycle", [RUN_MAX_LIVE] = "maxLive",
			 [RUN_MAX_SLOP] = "maxSlop", [RUN_MAX_SIZE] = "maxSize")},
	[DELTA_SPAN] = {"spans", 200, span_total_ns, put_span,
			FIGURES([SPAN_COUNT] = "count", [SPAN_TOTAL_NS] = "total",
				[SPAN_SELF_NS] = "self", [SPAN_RUNNABLE_NS] = "runnable",
				[SPAN_GC_NS] = "gc", [SPAN_BLOCKED_NS] = "blocked",
				[SPAN_CACHE_HITS] = "cached", [SPAN_ABANDONED] = "abandoned",
				[SPAN_UNMATCHED_STOPS] = "unmatched", [SPAN_MAX_NS] = "max")},
	[DELTA_THREAD] = {"threads", 200, thread_busy_ns, put_thread,
			  FIGURES([THREAD_RUN_NS] = "running", [THREAD_SPAN_NS] = "inSpans")},
	[DELTA_CAP] = {"capabilities", 256, .put = put_cap,
		       .figures = FIGURES([CAP_RUN_NS] = "running", [CAP_GC_NS] = "gc",
					  [CAP_ALLOCATED] = "allocated", [CAP_OFF_NS] = "off")},
	[DELTA_GENERATION] =
		{"generations", SNAPSHOT_GENERATIONS,
		 .figures =
			 FIGURES([GENERATION_COUNT] = "count", [GENERATION_PARALLEL] = "parallel",
				 [GENERATION_NS] = "total", [GENERATION_MAX_NS] = "max")},
	[DELTA_COUNTER] = {"counters", 100, weigh_count, put_counter,
			   FIGURES([COUNTER_UPDATES] = "count")},
	[DELTA_MARK] = {"marks", 100, weigh_count, put_mark,
			FIGURES([MARK_COUNT] = "count", [MARK_LAST_NS] = "last")},
	[DELTA_WAIT] = {"waits", 100, wait_total_ns, put_wait,
			FIGURES([WAIT_COUNT] = "count", [WAIT_TOTAL_NS] = "total",
				[WAIT_MAX_NS] = "max", [WAIT_CONVOY] = "maxConvoy")},
};

static int choose_rows(const struct analyzer *analyzer, enum delta_kind kind, struct rows *rows)
{
	struct ranked_row *ranked = tally_rank(&analyzer->totals, kind, kinds[kind].weigh);
	size_t limit = min_u64(kinds[kind].row_limit, analyzer->totals.rows[kind].count);
	bool ok = ranked && (rows->all = calloc(limit + 1, sizeof(*rows->all)));

	for (size_t i = 0; ok && i < limit; i++) {
		if (kind == DELTA_THREAD && ranked[i].row->key == THREAD_KEY_OTHERS)
			continue;
		rows->all[rows->count].whole = ranked[i].row;
		ok = map_put(&rows->by_key, ranked[i].row->key, &rows->all[rows->count++]);
	}
	rows->count += ok;
	free(ranked);
	return ok ? 0 : -ENOMEM;
}

static int add_deltas(struct rows *tables, const struct buffer *deltas)
{
	struct figure_delta delta;

	for (size_t at = 0; delta_next(deltas, &at, &delta);) {
		struct rows *rows = &tables[delta.kind];
		struct overview_row *row = map_get(&rows->by_key, delta.key);

		if (!row)
			row = &rows->all[rows->count - 1];
		row->touched = true;
		delta_add_figures(delta.kind, row->figures, delta.figures);
		if (!histogram_add_drained(&row->histogram, delta.histogram, delta.histogram_end))
			return -ENOMEM;
	}
	return 0;
}

/* In place of a histogram: the least, the largest and the last, each as a sign and a size. */
static void pack_counter(struct buffer *out, const uint64_t *figures)
{
	const uint64_t values[] = {
		~figures[COUNTER_INVERTED_MIN] ^ COUNTER_BIAS,
		figures[COUNTER_MAX] ^ COUNTER_BIAS,
		(figures[COUNTER_LAST_HIGH] - 1) << 32 | (figures[COUNTER_LAST_LOW] - 1),
	};

	packed_add(out, ARRAY_SIZE(values));
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		packed_add_signed(out, (int64_t)values[i]);
}

static void pack_histogram(struct buffer *out, struct histogram *histogram)
{
	struct buffer pairs = {0};
	size_t numbers = 0;

	if (histogram->listed || histogram->bin_count)
		histogram_drain(histogram, &pairs);
	for (size_t i = 0; i < pairs.size; i++)
		numbers += pairs.bytes[i] < 0x80;
	packed_add(out, numbers / 2);
	buffer_append(out, pairs.bytes, pairs.size);
	out->failed |= pairs.failed;
	buffer_finish(&pairs);
}

static void pack_bucket(struct overview_row *row, enum delta_kind kind, size_t bucket)
{
	uint64_t *figures = row->figures;

	if (kind == DELTA_WAIT)
		figures[WAIT_CONVOY] =
			figures[WAIT_CONVOY] >> 32 << CONVOY_THREAD_BITS |
			min_u64((uint32_t)figures[WAIT_CONVOY], (1 << CONVOY_THREAD_BITS) - 1);
	packed_add(&row->packed, bucket);
	for (size_t i = 0; i < delta_figure_count(kind); i++) {
		if (kinds[kind].figures[i])
			packed_add(&row->packed, figures[i]);
	}
	if (kind == DELTA_COUNTER)
		pack_counter(&row->packed, figures);
	else
		pack_histogram(&row->packed, &row->histogram);
	memset(row->figures, 0, sizeof(row->figures));
	row->touched = false;
}

/* Packs every row afresh, with `stride` of the period's buckets to one. */
static int pack_rows(struct rows *tables, const struct period *period, size_t stride, size_t *bytes)
{
	size_t count = period ? period_bucket_count(period) : 0;
	int err = 0;

	for (size_t first = 0, bucket = 0; !err && first < count; first += stride, bucket++) {
		for (size_t i = first; !err && i < min_u64(first + stride, count); i++)
			err = add_deltas(tables, &period_bucket(period, i)->deltas);
		*bytes = 0;
		for (enum delta_kind kind = 0; kind < DELTA_KINDS; kind++) {
			for (size_t i = 0; i < tables[kind].count; i++) {
				struct overview_row *row = &tables[kind].all[i];

				if (!bucket)
					row->packed.size = 0;
				if (row->touched)
					pack_bucket(row, kind, bucket);
				*bytes += row->packed.size;
				err = row->packed.failed ? -ENOMEM : err;
			}
		}
	}
	return err;
}

static void put_table(struct json *json, const struct analyzer *analyzer, enum delta_kind kind,
		      const struct rows *rows)
{
	json_begin(json, kinds[kind].name, "{");
	json_figure(json, "others", analyzer->totals.rows[kind].count + 1 - rows->count);
	json_begin(json, "figures", "[");
	for (size_t i = 0; i < delta_figure_count(kind); i++) {
		if (kinds[kind].figures[i])
			json_string(json, NULL, kinds[kind].figures[i]);
	}
	json_end(json, ']');
	json_begin(json, "rows", "[");
	for (const struct overview_row *row = rows->all; row < rows->all + rows->count; row++) {
		if (!row->packed.size)
			continue;
		json_begin(json, NULL, "{");
		json_figure(json, "key", row->whole ? row->whole->key : FIGURE_NONE);
		if (row->whole && kinds[kind].put)
			kinds[kind].put(json, analyzer, row->whole);
		json_packed(json, "packed", &row->packed);
		json_end(json, '}');
	}
	json_end(json, ']');
	json_end(json, '}');
}

static void rows_finish(struct rows *rows)
{
	for (size_t i = 0; i < rows->count; i++) {
		histogram_finish(&rows->all[i].histogram);
		buffer_finish(&rows->all[i].packed);
	}
	free(rows->all);
	map_finish(&rows->by_key);
}

static int tables_write(void *state UNUSED, const struct page_opts *opts UNUSED,
			struct analyzer *analyzer, struct json *json)
{
	struct rows tables[DELTA_KINDS] = {0};
	size_t stride = 1, bytes = 0;
	int err = 0;

	for (enum delta_kind kind = 0; !err && kind < DELTA_KINDS; kind++)
		err = choose_rows(analyzer, kind, &tables[kind]);
	while (!err && !(err = pack_rows(tables, analyzer->history, stride, &bytes)) &&
	       bytes > PACKED_BYTES_MAX && stride < json->snapshot->bucket_count) {
		for (; bytes > PACKED_BYTES_MAX; bytes /= 2)
			stride *= 2;
	}
	json_figure(json, "bucket", stride * json->snapshot->bucket_ns);
	json_figure(json, "buckets", (json->snapshot->bucket_count + stride - 1) / stride);
	json_figure(json, "foldedNames", analyzer->labels.folded.count);
	json_bool(json, "hasScheduler", json->snapshot->flags & SNAPSHOT_HAS_SCHEDULER);
	for (enum delta_kind kind = 0; kind < DELTA_KINDS; kind++) {
		if (!err)
			put_table(json, analyzer, kind, &tables[kind]);
		rows_finish(&tables[kind]);
	}
	return err;
}

const struct page_part tables_part = {"tables", .write = tables_write};
