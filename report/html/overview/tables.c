/*
 * The analyzer's deltas by bucket, for the tables that follow the selection. For each bucket in
 * which it has any, a row has: the bucket, its figures, then its histogram's size and bytes.
 */
#include <stdlib.h>

#include "report/html/part.h"
#include "report/text/describe.h"
#include "report/text/thread_groups.h"

#define PACKED_BYTES_MAX (560 * 1024)
#define CONVOY_THREAD_BITS 20 /* so that the figure fits a double */

#define CATEGORIES_MAX 100

/* One table for each kind of delta, and then one of the spans by their category. */
enum {
	TABLE_CATEGORIES = DELTA_KINDS,
	TABLES,
};

struct overview_row {
	const struct tally_row *whole; /* NULL in the row for all the others; a category's first */
	bool touched;
	uint64_t figures[DELTA_FIGURES_MAX];
	struct histogram histogram;
	struct buffer packed;
};

struct overview_table {
	const char *names[DELTA_FIGURES_MAX]; /* of the figures; those with none are left out */
	struct overview_row *all;             /* the last is for the others */
	size_t count;
	struct map by_key;
};

static uint64_t weigh_count(const uint64_t *figures)
{
	return figures[0];
}

static const struct overview_kind {
	const char *name;
	size_t row_limit;
	const struct figure_set *sets;
	size_t set_count;
	uint64_t (*weigh)(const uint64_t *figures);
} kinds[TABLES] = {
	[DELTA_RUN] = {"run", 1, run_figure_sets, RUN_SETS},
	[DELTA_SPAN] = {"spans", 200, &span_figure_set, 1, span_total_ns},
	[DELTA_THREAD] = {"threads", 200, &thread_figure_set, 1, thread_busy_ns},
	[DELTA_CAP] = {"capabilities", 256, &cap_figure_set, 1},
	[DELTA_GENERATION] = {"generations", SNAPSHOT_GENERATIONS, &generation_figure_set, 1},
	[DELTA_COUNTER] = {"counters", 100, &counter_figure_set, 1, weigh_count},
	[DELTA_MARK] = {"marks", 100, &mark_figure_set, 1, weigh_count},
	[DELTA_WAIT] = {"waits", 100, &wait_figure_set, 1, wait_total_ns},
	[TABLE_CATEGORIES] = {"categories", CATEGORIES_MAX},
};

static enum delta_kind deltas_of(int table)
{
	return table == TABLE_CATEGORIES ? DELTA_SPAN : (enum delta_kind)table;
}

/* The script adds up a figure whose name starts with "max" or "last" by taking the largest. */
static void name_figures(enum delta_kind kind, const char **names)
{
	for (size_t i = 0; i < kinds[kind].set_count; i++) {
		for_each_figure_in (figure, &kinds[kind].sets[i], FOR_PAGE)
			names[figure->index] = figure->in[FOR_PAGE].name;
	}
	if (kind == DELTA_RUN)
		names[RUN_IN_SPANS_NS] = "inSpans";
	if (kind == DELTA_SPAN) {
		names[SPAN_SAMPLED_NS] = "sampled";
		names[SPAN_LATE_INNER_NS] = "lateInner";
	}
	if (kind == DELTA_CAP)
		names[CAP_OFF_NS] = "off";
	if (kind == DELTA_WAIT)
		names[WAIT_CONVOY] = "maxConvoy";
}

static void put_wait(struct json *json, const struct delta_subject *subject)
{
	if (subject->wait.in_span) {
		json_strview(json, "name", subject->name);
		json_strview(json, "outermost", subject->outermost);
	}
	json_string(json, "reason", describe_reason(subject->wait.reason));
	if (subject->wait.waker_kind == WAKER_NAMED)
		json_strview(json, "waker", subject->waker);
	else
		json_string(json, "waker", describe_wakers(json->snapshot, &subject->wait));
}

static void put_thread_state(struct json *json, uint64_t key)
{
	snapshot_for_each (struct thread_row, row, json->snapshot, SNAPSHOT_THREADS) {
		const char *state = describe_thread_state(row->state);

		if (!row->folded && thread_key(row->id, row->native) == key) {
			json_string_if(json, state, "state", state ?: "");
			return;
		}
	}
}

static void put_subject(struct json *json, const struct analyzer *analyzer, int kind,
			const struct tally_row *row)
{
	struct delta_subject subject = analyzer_describe_key(analyzer, deltas_of(kind), row->key);

	if (kind == DELTA_THREAD) {
		struct phrase label = phrase("%.*s", (int)row->text.size, row->text.bytes ?: "");

		json_string(json, "title",
			    describe_thread_of(label.text, row->key, row->key >> 32).text);
		put_thread_state(json, row->key);
	}
	if (kind == TABLE_CATEGORIES)
		json_strview(json, "name", subject.category);
	else if (kind == DELTA_WAIT)
		put_wait(json, &subject);
	else if (kind == DELTA_CAP)
		json_figure(json, "added", subject.added_ns);
	else if (kind != DELTA_RUN && kind != DELTA_GENERATION)
		json_strview(json, "name", kind == DELTA_THREAD ? row->text : subject.name);
	if (kind == DELTA_COUNTER)
		json_figure(json, "places", subject.places);
	if (kind == DELTA_SPAN) {
		json_strview(json, "category", subject.category);
		json_bool(json, "hasStates", subject.has_states);
		json_bool(json, "hasThreads", subject.has_threads);
		json_figure(json, "open", subject.open);
	}
}

static uint64_t count_folded_names(const struct snapshot *snapshot)
{
	uint64_t count = 0;

	snapshot_for_each (struct span_row, span, snapshot, SNAPSHOT_SPANS)
		count += span->folded;
	return count;
}

static int choose_rows(const struct analyzer *analyzer, enum delta_kind kind,
		       struct overview_table *rows)
{
	struct ranked_row *ranked = tally_rank(analyzer_totals(analyzer), kind, kinds[kind].weigh);
	size_t limit = min_u64(kinds[kind].row_limit, analyzer_totals(analyzer)->rows[kind].count);
	bool ok = ranked && (rows->all = calloc(limit + 1, sizeof(*rows->all)));

	name_figures(kind, rows->names);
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

static struct strview category_of(const struct analyzer *analyzer, const struct tally_row *span)
{
	return analyzer_label(analyzer, span->key)->category;
}

/* The categories of the largest spans. Each span's key leads to the row of its category. */
static int choose_categories(const struct analyzer *analyzer, struct overview_table *rows)
{
	struct ranked_row *ranked =
		tally_rank(analyzer_totals(analyzer), DELTA_SPAN, span_total_ns);
	bool ok = ranked && (rows->all = calloc(CATEGORIES_MAX + 1, sizeof(*rows->all)));

	rows->names[SPAN_COUNT] = "count";
	rows->names[SPAN_SELF_NS] = "self";
	rows->names[SPAN_LATE_INNER_NS] = "lateInner";
	rows->names[SPAN_CACHE_HITS] = "cached";
	for (const struct ranked_row *next = ranked; ok && next->row; next++) {
		struct overview_row *row = rows->all;

		while (row->whole && !strview_equals(category_of(analyzer, row->whole),
						     category_of(analyzer, next->row)))
			row++;
		if (!row->whole && rows->count < CATEGORIES_MAX)
			rows->all[rows->count++].whole = next->row;
		ok = map_put(&rows->by_key, next->row->key, row);
	}
	rows->count += ok;
	free(ranked);
	return ok ? 0 : -ENOMEM;
}

static struct overview_row *add_figures(struct overview_table *rows,
					const struct figure_delta *delta)
{
	struct overview_row *row = map_get(&rows->by_key, delta->key);

	if (!row)
		row = &rows->all[rows->count - 1];
	row->touched = true;
	delta_add_figures(delta->kind, row->figures, delta->figures);
	return row;
}

static int add_deltas(struct overview_table *tables, const struct buffer *deltas)
{
	struct figure_delta delta;

	for (size_t at = 0; delta_next(deltas, &at, &delta);) {
		if (delta.kind == DELTA_STACK)
			continue;

		struct overview_row *row = add_figures(&tables[delta.kind], &delta);

		if (delta.kind == DELTA_SPAN)
			add_figures(&tables[TABLE_CATEGORIES], &delta);
		if (!histogram_add_drained(&row->histogram, delta.histogram, delta.histogram_end))
			return -ENOMEM;
	}
	return 0;
}

/* In place of a histogram: the least, the largest and the last, each as a sign and a size. */
static void pack_counter(struct buffer *out, const uint64_t *figures)
{
	const int64_t values[] = {counter_min(figures), counter_max(figures),
				  counter_last(figures)};

	packed_add(out, ARRAY_SIZE(values));
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		packed_add_signed(out, values[i]);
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

static void pack_bucket(struct overview_row *row, enum delta_kind kind, const char *const *names,
			size_t bucket)
{
	uint64_t *figures = row->figures;

	if (kind == DELTA_WAIT)
		figures[WAIT_CONVOY] =
			figures[WAIT_CONVOY] >> 32 << CONVOY_THREAD_BITS |
			min_u64((uint32_t)figures[WAIT_CONVOY], (1 << CONVOY_THREAD_BITS) - 1);
	packed_add(&row->packed, bucket);
	for (size_t i = 0; i < delta_figure_count(kind); i++) {
		if (names[i])
			packed_add(&row->packed, figures[i]);
	}
	if (kind == DELTA_COUNTER)
		pack_counter(&row->packed, figures);
	else
		pack_histogram(&row->packed, &row->histogram);
	memset(row->figures, 0, sizeof(row->figures));
	row->touched = false;
}

/* Packs every row afresh, with `stride` of the history's buckets to one. */
static int pack_rows(struct overview_table *tables, const struct analyzer *analyzer, size_t stride,
		     size_t *bytes)
{
	const struct buffer *deltas;
	int err = 0;

	for (size_t bucket = 0; !err && analyzer_bucket_deltas(analyzer, bucket * stride);
	     bucket++) {
		for (size_t i = 0; !err && i < stride &&
				   (deltas = analyzer_bucket_deltas(analyzer, bucket * stride + i));
		     i++)
			err = add_deltas(tables, deltas);
		*bytes = 0;
		for (int kind = 0; kind < TABLES; kind++) {
			for (size_t i = 0; i < tables[kind].count; i++) {
				struct overview_row *row = &tables[kind].all[i];

				if (!bucket)
					row->packed.size = 0;
				if (row->touched)
					pack_bucket(row, deltas_of(kind), tables[kind].names,
						    bucket);
				*bytes += row->packed.size;
				err = row->packed.failed ? -ENOMEM : err;
			}
		}
	}
	return err;
}

static void put_table(struct json *json, const struct analyzer *analyzer, int kind,
		      const struct overview_table *rows)
{
	json_begin(json, kinds[kind].name, "{");
	json_figure(json, "others",
		    kind == TABLE_CATEGORIES
			    ? FIGURE_NONE
			    : analyzer_totals(analyzer)->rows[kind].count + 1 - rows->count);
	json_begin(json, "figures", "[");
	for (size_t i = 0; i < delta_figure_count(deltas_of(kind)); i++) {
		if (rows->names[i])
			json_string(json, NULL, rows->names[i]);
	}
	json_end(json, ']');
	json_begin(json, "rows", "[");
	for (const struct overview_row *row = rows->all; row < rows->all + rows->count; row++) {
		if (!row->packed.size)
			continue;
		json_begin(json, NULL, "{");
		json_figure(json, "key", row->whole ? row->whole->key : FIGURE_NONE);
		if (row->whole)
			put_subject(json, analyzer, kind, row->whole);
		json_packed(json, "packed", &row->packed);
		json_end(json, '}');
	}
	json_end(json, ']');
	json_end(json, '}');
}

static void rows_finish(struct overview_table *rows)
{
	for (size_t i = 0; i < rows->count; i++) {
		histogram_finish(&rows->all[i].histogram);
		buffer_finish(&rows->all[i].packed);
	}
	free(rows->all);
	map_finish(&rows->by_key);
}

static int tables_write(void *state, struct json *json)
{
	const struct part_input *input = state;
	const struct analyzer *analyzer = input->analyzer;
	struct overview_table tables[TABLES] = {0};
	size_t stride = 1, bytes = 0;
	int err = choose_categories(analyzer, &tables[TABLE_CATEGORIES]);

	for (enum delta_kind kind = 0; !err && kind < DELTA_KINDS; kind++)
		err = choose_rows(analyzer, kind, &tables[kind]);
	while (!err && !(err = pack_rows(tables, analyzer, stride, &bytes)) &&
	       bytes > PACKED_BYTES_MAX && stride < json->snapshot->bucket_count) {
		for (; bytes > PACKED_BYTES_MAX; bytes /= 2)
			stride *= 2;
	}
	json_figure(json, "bucket", stride * json->snapshot->bucket_ns);
	json_figure(json, "buckets", (json->snapshot->bucket_count + stride - 1) / stride);
	json_figure(json, "foldedNames", count_folded_names(json->snapshot));
	json_bool(json, "hasScheduler", json->snapshot->flags & SNAPSHOT_HAS_SCHEDULER);
	json_bool(json, "isStretch",
		  input->opts->from_ns || (input->opts->to_ns && !input->opts->live));
	for (int kind = 0; kind < TABLES; kind++) {
		if (!err)
			put_table(json, analyzer, kind, &tables[kind]);
		rows_finish(&tables[kind]);
	}
	return err;
}

const struct page_part tables_part = {"tables", .write = tables_write};
