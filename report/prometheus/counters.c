#include "report/prometheus/counters.h"

#include <errno.h>

#include "base/decimal.h"
#include "base/text.h"
#include "snapshot/figure.h"
#include "snapshot/histogram.h"

#define BINS_PER_BUCKET 16
#define FIRST_BOUND_NS 1023
#define LABEL_BYTES 200

/* Half the entries wait for names seen this often, so that one-off names cannot take them all. */
#define FREQUENT 100

struct label_text {
	char bytes[LABEL_BYTES + sizeof(uint64_t)];
};

/* Two snapshots of one process. */
struct snapshot_pair {
	const struct snapshot *before, *now;
};

static struct names names_of(size_t entry_size, size_t limit)
{
	return (struct names){
		.entry_size = entry_size, .count_limit = limit, .bytes_limit = SIZE_MAX};
}

void target_counters_init(struct target_counters *counters, const char *name, size_t name_limit)
{
	/* The limit leaves room for the entry of all other names. */
	*counters = (struct target_counters){
		.name = name,
		.spans = names_of(sizeof(struct span_counters), name_limit + 1),
		.marks = names_of(sizeof(struct metric_value), name_limit + 1),
		.values = names_of(sizeof(struct metric_value), name_limit + 1),
	};
}

void target_counters_finish(struct target_counters *counters)
{
	names_finish(&counters->spans);
	names_finish(&counters->marks);
	names_finish(&counters->values);
}

uint64_t metric_bucket_bound_ns(size_t bucket)
{
	return histogram_bin_top(histogram_bin(FIRST_BOUND_NS) + bucket * BINS_PER_BUCKET);
}

static uint64_t rise(uint64_t before, uint64_t now)
{
	if (now == FIGURE_NONE)
		return 0;
	return before == FIGURE_NONE ? now : now - min_u64(before, now);
}

static void add_rises(const struct figure_set *set, void *sum, const void *before, const void *now)
{
	for_each_figure (figure, set) {
		if (figure_is_cumulative(figure))
			*figure_place(figure, sum) +=
				rise(figure_get(figure, before), figure_get(figure, now));
	}
}

static void set_gauges(const struct figure_set *set, void *sum, uint64_t value)
{
	for_each_figure (figure, set) {
		if (figure->is_gauge)
			*figure_place(figure, sum) = value;
	}
}

static void add_gauges(const struct figure_set *set, void *sum, const void *row)
{
	for_each_figure (figure, set) {
		if (figure->is_gauge)
			figure_add(figure_place(figure, sum), figure_get(figure, row));
	}
}

/* With its NUL, so that the entry's copy is a C string. */
static struct strview label_of(struct label_text *label, const char *text)
{
	text_fit(label->bytes, LABEL_BYTES, text, SIZE_MAX);
	return (struct strview){label->bytes, strlen(label->bytes) + 1};
}

static struct name *find(const struct names *names, const char *name, const char *category)
{
	struct label_text labels[2] = {0};

	return names_find(names, label_of(&labels[0], name), label_of(&labels[1], category));
}

/* The name's own entry, if it has or can have one, or else that of all other names. */
static void *entry_for(struct names *names, const char *name, const char *category, bool frequent)
{
	struct name *entry = find(names, name, category);

	if (entry)
		return entry;

	size_t limit = names->count_limit - 1;
	size_t named = names_count(names) - !!find(names, NAMES_OTHERS, "");
	struct label_text labels[2] = {0};

	if (named >= (frequent ? limit : limit - limit / 2)) {
		name = NAMES_OTHERS;
		category = "";
	}
	return names_intern(names, label_of(&labels[0], name), label_of(&labels[1], category));
}

static size_t bucket_of_bin(unsigned bin)
{
	const unsigned first = histogram_bin(FIRST_BOUND_NS) / BINS_PER_BUCKET;

	return min_u64(rise(first, bin / BINS_PER_BUCKET), METRIC_BUCKETS - 1);
}

static struct metric_histogram histogram_of(const struct snapshot *snapshot, struct bins_ref bins)
{
	struct bin_reader reader = histogram_read(snapshot, bins);
	struct metric_histogram histogram = {0};

	while (histogram_read_next(&reader)) {
		histogram.counts[bucket_of_bin(reader.bin)] += reader.count;
		histogram.sum_ns += reader.count * histogram_bin_middle(reader.bin);
	}
	return histogram;
}

static void add_histogram(struct metric_histogram *sum, struct snapshot_pair change,
			  struct bins_ref before_bins, struct bins_ref now_bins)
{
	struct metric_histogram before = histogram_of(change.before, before_bins);
	struct metric_histogram now = histogram_of(change.now, now_bins);

	for (size_t i = 0; i < METRIC_BUCKETS; i++)
		sum->counts[i] += rise(before.counts[i], now.counts[i]);
	sum->sum_ns += rise(before.sum_ns, now.sum_ns);
}

static uint64_t text_key(const struct snapshot *snapshot, struct text_ref text, uint64_t key)
{
	for (const char *at = snapshot_text(snapshot, text); *at; at++)
		key = hash_mix(key ^ (uint8_t)*at);
	return hash_mix(key + 1);
}

static uint64_t span_key(const struct snapshot *snapshot, const void *row)
{
	const struct span_row *span = row;

	return text_key(snapshot, span->name, text_key(snapshot, span->category, span->folded > 0));
}

static uint64_t mark_key(const struct snapshot *snapshot, const void *row)
{
	return text_key(snapshot, ((const struct mark_row *)row)->name, 0);
}

/* Takes the instances that have ended since the earlier snapshot. */
static void add_exemplars(struct span_counters *span, struct snapshot_pair change,
			  const struct span_row *now, bool has_new_errors)
{
	size_t count;
	const struct instance_row *row =
		snapshot_range(change.now, SNAPSHOT_INSTANCES, now->instances, &count);

	for (; count--; row++) {
		if (row->roles & INSTANCE_OPEN ||
		    row->start_ns + row->duration_ns < change.before->end_ns)
			continue;

		const struct exemplar exemplar = exemplar_of_instance(change.now, row);

		exemplar_keep_newer(
			&span->exemplars[bucket_of_bin(histogram_bin(row->duration_ns))],
			&exemplar);
		if (row->has_failed) {
			exemplar_keep_newer(&span->last_failure, &exemplar);
			has_new_errors = false;
		}
	}
	/* Only slow instances are kept, so of a quick failure we know only the text. */
	if (has_new_errors)
		span->last_failure = exemplar_of_error(change.now, now);
}

static bool add_span(struct target_counters *counters, struct snapshot_pair change,
		     const void *before_row, const void *now_row)
{
	const struct span_row *before = before_row ? before_row : &(struct span_row){0};
	const struct span_row *now = now_row;
	struct span_counters *span =
		entry_for(&counters->spans, snapshot_text(change.now, now->name),
			  snapshot_text(change.now, now->category), now->count >= FREQUENT);

	if (!span)
		return false;
	if (now->count != before->count) {
		add_histogram(&span->durations, change, before->duration_bins, now->duration_bins);
		add_exemplars(span, change, now, rise(before->errors, now->errors));
	}
	add_rises(&span_figure_set, &span->sum, before, now);
	span->has_states |= now->run_ns != FIGURE_NONE;
	return true;
}

static bool add_mark(struct target_counters *counters, struct snapshot_pair change,
		     const void *before_row, const void *now_row)
{
	const struct mark_row *before = before_row, *now = now_row;
	struct metric_value *mark = entry_for(
		&counters->marks, snapshot_text(change.now, now->name), "", now->count >= FREQUENT);

	if (!mark)
		return false;
	mark->value += (int64_t)rise(before ? before->count : 0, now->count);
	mark->known = true;
	return true;
}

/* Hands each row to `add`, with the row of the same key in the earlier snapshot or else NULL. */
static bool
add_rows(struct target_counters *counters, struct snapshot_pair change, enum snapshot_table table,
	 uint64_t (*key)(const struct snapshot *, const void *),
	 bool (*add)(struct target_counters *, struct snapshot_pair, const void *, const void *))
{
	const char *row = snapshot_rows(change.before, table);
	size_t size = snapshot_row_size(table);
	struct map earlier = {0};
	bool ok = true;

	for (size_t i = 0; ok && i < snapshot_count(change.before, table); i++, row += size)
		ok = map_put(&earlier, key(change.before, row), (void *)row);
	row = snapshot_rows(change.now, table);
	for (size_t i = 0; ok && i < snapshot_count(change.now, table); i++, row += size)
		ok = add(counters, change, map_get(&earlier, key(change.now, row)), row);
	map_finish(&earlier);
	return ok;
}

static void add_head(struct target_counters *counters, struct snapshot_pair change)
{
	const struct snapshot *before = change.before, *now = change.now;
	struct cap_row caps_before, caps_now;

	figure_set_merge_table(&cap_figure_set, &caps_before, before, SNAPSHOT_CAPS);
	figure_set_merge_table(&cap_figure_set, &caps_now, now, SNAPSHOT_CAPS);

	uint64_t period_ns = rise(snapshot_process_ns(before), snapshot_process_ns(now));
	uint64_t run_ns = rise(caps_before.run_ns, caps_now.run_ns);
	uint64_t gc_ns = rise(caps_before.gc_ns, caps_now.gc_ns);

	counters->has_counts = true;
	counters->flags |= now->flags;
	counters->process_ns += period_ns;
	for_each_run_set (set)
		add_rises(set, &counters->sum, before, now);
	counters->cap_run_ns += run_ns;
	counters->cap_gc_ns += gc_ns;
	counters->cap_idle_ns +=
		rise(run_ns + gc_ns, rise(caps_before.period_ns, caps_now.period_ns));
	for (size_t i = 0; i < SNAPSHOT_GENERATIONS; i++)
		counters->collections[i] +=
			rise(before->gc.generations[i].count, now->gc.generations[i].count);
	add_histogram(&counters->pauses, change, before->gc.pause_bins, now->gc.pause_bins);
	if (rise(before->gc.max_pause_ns, now->gc.max_pause_ns))
		counters->pause_exemplars[bucket_of_bin(histogram_bin(now->gc.max_pause_ns))] =
			exemplar_of_process(now, now->gc.max_pause_ns);
	counters->triggers_fired += rise(before->offenders_reported, now->offenders_reported);
	counters->triggers_skipped += rise(before->offenders_skipped, now->offenders_skipped);
}

/* Only those that ended, and in a span: outside spans, idle threads wait all day. */
static void sum_waits(const struct snapshot *snapshot, struct metric_waits *sums)
{
	snapshot_for_each (struct wait_row, wait, snapshot, SNAPSHOT_WAITS) {
		struct metric_waits *sum = &sums[min_u64(wait->reason, WAIT_REASONS)];

		if (wait->in_span && wait->waker_kind != WAKER_NOT_YET) {
			sum->count += wait->count;
			sum->total_ns += wait->total_ns;
		}
	}
}

static void add_waits(struct target_counters *counters, struct snapshot_pair change)
{
	struct metric_waits before[WAIT_REASONS + 1] = {0}, now[WAIT_REASONS + 1] = {0};

	sum_waits(change.before, before);
	sum_waits(change.now, now);
	for (size_t i = 0; i <= WAIT_REASONS; i++) {
		counters->waits[i].count += rise(before[i].count, now[i].count);
		counters->waits[i].total_ns += rise(before[i].total_ns, now[i].total_ns);
	}
}

int target_counters_add(struct target_counters *counters, const struct snapshot *before,
			const struct snapshot *now)
{
	static const struct snapshot nothing;

	/* An exec, or a source that has reconnected, starts its totals afresh. */
	bool afresh = !before || now->events < before->events || now->end_ns < before->end_ns;
	struct snapshot_pair change = {afresh ? &nothing : before, now};

	add_head(counters, change);
	add_waits(counters, change);
	if (!add_rows(counters, change, SNAPSHOT_SPANS, span_key, add_span) ||
	    !add_rows(counters, change, SNAPSHOT_MARKS, mark_key, add_mark))
		return -ENOMEM;
	return 0;
}

void target_counters_clear_gauges(struct target_counters *counters)
{
	counters->answering = counters->silent = 0;
	counters->caps = FIGURE_NONE;
	memset(counters->findings, 0, sizeof(counters->findings));
	memset(counters->threads, 0, sizeof(counters->threads));
	for_each_run_set (set)
		set_gauges(set, &counters->sum, FIGURE_NONE);
	for (size_t i = 0; i < names_count(&counters->spans); i++)
		set_gauges(&span_figure_set,
			   &((struct span_counters *)names_at(&counters->spans, i))->sum, 0);
	for (size_t i = 0; i < names_count(&counters->values); i++) {
		struct metric_value *counter =
			(struct metric_value *)names_at(&counters->values, i);

		counter->value = 0;
		counter->known = false;
	}
}

void target_counters_add_gauges(struct target_counters *counters, const struct snapshot *now)
{
	if (!now) {
		counters->silent++;
		return;
	}

	const struct span_row *spans = snapshot_rows(now, SNAPSHOT_SPANS);

	counters->answering++;
	for (size_t kind = 0; kind < SYMPTOM_KINDS; kind++)
		counters->findings[kind] += now->recent_findings[kind];
	if (snapshot_enabled_caps(now))
		figure_add(&counters->caps, snapshot_enabled_caps(now));
	snapshot_for_each (struct thread_group_row, group, now, SNAPSHOT_THREAD_GROUPS)
		counters->threads[min_u64(group->state, THREAD_UNKNOWN)]
				 [min_u64(group->wait_reason, WAIT_REASONS)] += group->count;
	for_each_run_set (set)
		add_gauges(set, &counters->sum, now);
	for (size_t i = 0; i < snapshot_count(now, SNAPSHOT_SPANS); i++) {
		struct span_counters *span =
			spans[i].open
				? entry_for(&counters->spans, snapshot_text(now, spans[i].name),
					    snapshot_text(now, spans[i].category), false)
				: NULL;

		if (span)
			add_gauges(&span_figure_set, &span->sum, &spans[i]);
	}
	snapshot_for_each (struct counter_row, value, now, SNAPSHOT_COUNTERS) {
		struct metric_value *counter =
			entry_for(&counters->values, snapshot_text(now, value->name), "", true);

		if (counter) {
			if (!counter->known)
				counter->places = value->places;
			level_add(&counter->value,
				  decimal_digits((struct decimal){value->last, value->places},
						 counter->places));
			counter->known = true;
		}
	}
}
