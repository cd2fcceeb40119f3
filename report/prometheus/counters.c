#include "report/prometheus/counters.h"

#include <errno.h>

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

void account_init(struct account *account, const char *name, size_t name_limit)
{
	/* The limit leaves room for the entry of all other names. */
	*account = (struct account){
		.name = name,
		.spans = names_of(sizeof(struct account_span), name_limit + 1),
		.marks = names_of(sizeof(struct account_value), name_limit + 1),
		.counters = names_of(sizeof(struct account_value), name_limit + 1),
	};
}

void account_finish(struct account *account)
{
	names_finish(&account->spans);
	names_finish(&account->marks);
	names_finish(&account->counters);
}

uint64_t account_bound_ns(size_t bucket)
{
	return histogram_bin_top(histogram_bin(FIRST_BOUND_NS) + bucket * BINS_PER_BUCKET);
}

static uint64_t rise(uint64_t before, uint64_t now)
{
	if (now == FIGURE_NONE)
		return 0;
	return before == FIGURE_NONE ? now : now - min_u64(before, now);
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

static struct account_histogram histogram_of(const struct snapshot *snapshot, struct bins_ref bins)
{
	struct bin_reader reader = histogram_read(snapshot, bins);
	unsigned first = histogram_bin(FIRST_BOUND_NS) / BINS_PER_BUCKET;
	struct account_histogram histogram = {0};

	while (histogram_read_next(&reader)) {
		size_t bucket = rise(first, reader.bin / BINS_PER_BUCKET);

		histogram.counts[min_u64(bucket, ACCOUNT_BUCKETS - 1)] += reader.count;
		histogram.sum_ns += reader.count * histogram_bin_middle(reader.bin);
	}
	return histogram;
}

static void add_histogram(struct account_histogram *sum, struct snapshot_pair change,
			  struct bins_ref before_bins, struct bins_ref now_bins)
{
	struct account_histogram before = histogram_of(change.before, before_bins);
	struct account_histogram now = histogram_of(change.now, now_bins);

	for (size_t i = 0; i < ACCOUNT_BUCKETS; i++)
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

static bool add_span(struct account *account, struct snapshot_pair change, const void *before_row,
		     const void *now_row)
{
	const struct span_row *before = before_row ? before_row : &(struct span_row){0};
	const struct span_row *now = now_row;
	struct account_span *span =
		entry_for(&account->spans, snapshot_text(change.now, now->name),
			  snapshot_text(change.now, now->category), now->count >= FREQUENT);

	if (!span)
		return false;
	if (now->count != before->count)
		add_histogram(&span->durations, change, before->duration_bins, now->duration_bins);
	span->total_ns += rise(before->total_ns, now->total_ns);
	span->abandoned += rise(before->abandoned, now->abandoned);
	span->run_ns += rise(before->run_ns, now->run_ns);
	span->runnable_ns += rise(before->runnable_ns, now->runnable_ns);
	span->gc_ns += rise(before->gc_ns, now->gc_ns);
	span->blocked_ns += rise(before->blocked_ns, now->blocked_ns);
	span->has_states |= now->run_ns != FIGURE_NONE;
	return true;
}

static bool add_mark(struct account *account, struct snapshot_pair change, const void *before_row,
		     const void *now_row)
{
	const struct mark_row *before = before_row, *now = now_row;
	struct account_value *mark = entry_for(
		&account->marks, snapshot_text(change.now, now->name), "", now->count >= FREQUENT);

	if (!mark)
		return false;
	mark->value += (int64_t)rise(before ? before->count : 0, now->count);
	mark->known = true;
	return true;
}

/* Hands each row to `add`, with the row of the same key in the earlier snapshot or else NULL. */
static bool
add_rows(struct account *account, struct snapshot_pair change, enum snapshot_table table,
	 uint64_t (*key)(const struct snapshot *, const void *),
	 bool (*add)(struct account *, struct snapshot_pair, const void *, const void *))
{
	const char *row = snapshot_rows(change.before, table);
	size_t size = snapshot_row_size(table);
	struct map earlier = {0};
	bool ok = true;

	for (size_t i = 0; ok && i < snapshot_count(change.before, table); i++, row += size)
		ok = map_put(&earlier, key(change.before, row), (void *)row);
	row = snapshot_rows(change.now, table);
	for (size_t i = 0; ok && i < snapshot_count(change.now, table); i++, row += size)
		ok = add(account, change, map_get(&earlier, key(change.now, row)), row);
	map_finish(&earlier);
	return ok;
}

static struct cap_row all_caps(const struct snapshot *snapshot)
{
	const struct cap_row *caps = snapshot_rows(snapshot, SNAPSHOT_CAPS);
	struct cap_row sum = {0};

	for (size_t i = 0; i < snapshot_count(snapshot, SNAPSHOT_CAPS); i++) {
		sum.period_ns += caps[i].period_ns;
		sum.run_ns += rise(0, caps[i].run_ns);
		sum.gc_ns += caps[i].gc_ns;
	}
	return sum;
}

static void add_head(struct account *account, struct snapshot_pair change)
{
	const struct snapshot *before = change.before, *now = change.now;
	struct cap_row caps_before = all_caps(before), caps_now = all_caps(now);
	uint64_t period_ns = rise(snapshot_process_ns(before), snapshot_process_ns(now));
	uint64_t run_ns = rise(caps_before.run_ns, caps_now.run_ns);
	uint64_t gc_ns = rise(caps_before.gc_ns, caps_now.gc_ns);

	account->has_counts = true;
	account->flags |= now->flags;
	account->process_ns += period_ns;
	account->events += rise(before->events, now->events);
	account->lost_events += rise(before->lost_events, now->lost_events);
	account->lost_bytes += rise(before->lost_bytes, now->lost_bytes);
	account->late_events += rise(before->late_events, now->late_events);
	account->cap_run_ns += run_ns;
	account->cap_gc_ns += gc_ns;
	account->cap_idle_ns +=
		rise(run_ns + gc_ns, rise(caps_before.period_ns, caps_now.period_ns));
	account->allocated_bytes += rise(before->heap.allocated_bytes, now->heap.allocated_bytes);
	account->copied_bytes += rise(before->heap.copied_bytes, now->heap.copied_bytes);
	for (size_t i = 0; i < SNAPSHOT_GENERATIONS; i++)
		account->collections[i] +=
			rise(before->gc.generations[i].count, now->gc.generations[i].count);
	add_histogram(&account->pauses, change, before->gc.pause_bins, now->gc.pause_bins);
}

int account_add(struct account *account, const struct snapshot *before, const struct snapshot *now)
{
	static const struct snapshot nothing;

	/* An exec, or a source that has reconnected, starts its totals afresh. */
	bool afresh = !before || now->events < before->events || now->end_ns < before->end_ns;
	struct snapshot_pair change = {afresh ? &nothing : before, now};

	add_head(account, change);
	if (!add_rows(account, change, SNAPSHOT_SPANS, span_key, add_span) ||
	    !add_rows(account, change, SNAPSHOT_MARKS, mark_key, add_mark))
		return -ENOMEM;
	return 0;
}

void account_clear_levels(struct account *account)
{
	account->answering = account->silent = 0;
	account->levels = (struct account_levels){FIGURE_NONE, FIGURE_NONE, FIGURE_NONE};
	for (size_t i = 0; i < names_count(&account->spans); i++)
		((struct account_span *)names_at(&account->spans, i))->open = 0;
	for (size_t i = 0; i < names_count(&account->counters); i++) {
		struct account_value *counter =
			(struct account_value *)names_at(&account->counters, i);

		counter->value = 0;
		counter->known = false;
	}
}

void account_add_levels(struct account *account, const struct snapshot *now)
{
	if (!now) {
		account->silent++;
		return;
	}

	const struct span_row *spans = snapshot_rows(now, SNAPSHOT_SPANS);
	const struct counter_row *counters = snapshot_rows(now, SNAPSHOT_COUNTERS);

	account->answering++;
	if (snapshot_enabled_caps(now))
		figure_add(&account->levels.caps, snapshot_enabled_caps(now));
	figure_add(&account->levels.live_bytes, now->heap.live_bytes);
	figure_add(&account->levels.size_bytes, now->heap.size_bytes);
	for (size_t i = 0; i < snapshot_count(now, SNAPSHOT_SPANS); i++) {
		struct account_span *span =
			spans[i].open
				? entry_for(&account->spans, snapshot_text(now, spans[i].name),
					    snapshot_text(now, spans[i].category), false)
				: NULL;

		if (span)
			span->open += spans[i].open;
	}
	for (size_t i = 0; i < snapshot_count(now, SNAPSHOT_COUNTERS); i++) {
		struct account_value *counter = entry_for(
			&account->counters, snapshot_text(now, counters[i].name), "", true);

		if (counter) {
			level_add(&counter->value, counters[i].last);
			counter->known = true;
		}
	}
}
