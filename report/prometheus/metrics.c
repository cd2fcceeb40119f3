#include "report/prometheus/metrics.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

#define SECONDS_FORMAT "%" PRIu64 ".%09" PRIu64
#define SECONDS(ns) (ns) / NS_PER_S, (ns) % NS_PER_S

enum family_type {
	GAUGE,
	COUNTER,
	HISTOGRAM,
};

/* Where the next sample belongs. */
struct metric_series {
	FILE *out;
	uint64_t epoch;
	const struct metric_family *family;
	const struct account *account;
	const struct name *entry; /* NULL unless the family has a table */
};

struct metric_table {
	const char *label;
	size_t at; /* of its names, in the account */
};

struct metric_family {
	const char *name, *help;
	void (*put)(const struct metric_series *series);
	size_t at; /* of its figure: in the table's entry, or else in the account */
	const struct metric_table *table; /* it has samples for each entry of this */
	enum family_type type;
	uint32_t needs; /* snapshot flags */
};

static const struct metric_table spans = {"span", offsetof(struct account, spans)};
static const struct metric_table marks = {"mark", offsetof(struct account, marks)};
static const struct metric_table counters = {"counter", offsetof(struct account, counters)};

/* The text is harmless already, so it has no newline. */
static void put_label(FILE *out, char before, const char *label, const char *text)
{
	fprintf(out, "%c%s=\"", before, label);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			putc_unlocked('\\', out);
		putc_unlocked(*text, out);
	}
	putc_unlocked('"', out);
}

/* All of a sample but its value. `label` may be NULL. */
static void put_name(const struct metric_series *series, const char *suffix, const char *label,
		     const char *text)
{
	FILE *out = series->out;
	char target[1024];

	text_fit(target, sizeof(target), series->account->name, SIZE_MAX);
	fprintf(out, "evtap_%s%s", series->family->name, suffix);
	put_label(out, '{', "target", target);
	if (series->family->type != GAUGE)
		fprintf(out, ",epoch=\"%" PRIu64 "\"", series->epoch);
	if (series->entry)
		put_label(out, ',', series->family->table->label, series->entry->text.bytes);
	if (series->entry && *series->entry->category.bytes)
		put_label(out, ',', "category", series->entry->category.bytes);
	if (label)
		put_label(out, ',', label, text);
	fputs("} ", out);
}

static const void *figure_of(const struct metric_series *series)
{
	const void *owner = series->entry ? (const void *)series->entry : series->account;

	return (const char *)owner + series->family->at;
}

static void put_number_as(const struct metric_series *series, const char *label, const char *text,
			  uint64_t number)
{
	put_name(series, "", label, text);
	fprintf(series->out, "%" PRIu64 "\n", number);
}

static void put_number(const struct metric_series *series)
{
	const uint64_t *number = figure_of(series);

	if (*number != FIGURE_NONE)
		put_number_as(series, NULL, NULL, *number);
}

static void put_time_in(const struct metric_series *series, const char *state, uint64_t time_ns)
{
	put_name(series, "", state ? "state" : NULL, state);
	fprintf(series->out, SECONDS_FORMAT "\n", SECONDS(time_ns));
}

static void put_time(const struct metric_series *series)
{
	put_time_in(series, NULL, *(const uint64_t *)figure_of(series));
}

static void put_histogram(const struct metric_series *series)
{
	const struct account_histogram *histogram = figure_of(series);
	uint64_t count = 0;

	for (size_t i = 0; i < ACCOUNT_BUCKETS; i++) {
		char bound[32] = "+Inf";

		if (i + 1 < ACCOUNT_BUCKETS)
			snprintf(bound, sizeof(bound), SECONDS_FORMAT,
				 SECONDS(account_bound_ns(i)));
		count += histogram->counts[i];
		put_name(series, "_bucket", "le", bound);
		fprintf(series->out, "%" PRIu64 "\n", count);
	}
	put_name(series, "_sum", NULL, NULL);
	fprintf(series->out, SECONDS_FORMAT "\n", SECONDS(histogram->sum_ns));
	put_name(series, "_count", NULL, NULL);
	fprintf(series->out, "%" PRIu64 "\n", count);
}

static void put_up(const struct metric_series *series)
{
	put_number_as(series, NULL, NULL, series->account->answering > 0);
}

static void put_processes(const struct metric_series *series)
{
	put_number_as(series, "state", "answering", series->account->answering);
	put_number_as(series, "state", "silent", series->account->silent);
}

static void put_open_spans(const struct metric_series *series)
{
	if (series->account->answering)
		put_number(series);
}

static void put_span_states(const struct metric_series *series)
{
	const struct account_span *span = (const struct account_span *)series->entry;

	if (!span->has_states)
		return;
	put_time_in(series, "run", span->run_ns);
	put_time_in(series, "runnable", span->runnable_ns);
	put_time_in(series, "gc", span->gc_ns);
	put_time_in(series, "blocked", span->blocked_ns);
}

static void put_cap_states(const struct metric_series *series)
{
	put_time_in(series, "run", series->account->cap_run_ns);
	put_time_in(series, "gc", series->account->cap_gc_ns);
	put_time_in(series, "idle", series->account->cap_idle_ns);
}

/* The runtime has two generations unless it is told otherwise. */
static void put_collections(const struct metric_series *series)
{
	for (size_t i = 0; i < SNAPSHOT_GENERATIONS; i++) {
		const char generation[] = {(char)('0' + i), '\0'};

		if (i < 2 || series->account->collections[i])
			put_number_as(series, "generation", generation,
				      series->account->collections[i]);
	}
}

static void put_value(const struct metric_series *series)
{
	const struct account_value *value = (const struct account_value *)series->entry;

	if (!value->known)
		return;
	put_name(series, "", NULL, NULL);
	fprintf(series->out, "%" PRId64 "\n", value->value);
}

#define OWN(field) .at = offsetof(struct account, field)
#define SPAN(field) .at = offsetof(struct account_span, field), .table = &spans

static const struct metric_family families[] = {
	{"up", "Whether any of the target's processes answers.", put_up},
	{"processes", "The target's processes.", put_processes},
	{"process_seconds_total", "Time for which the processes were traced, added up.", put_time,
	 OWN(process_ns), .type = COUNTER},
	{"span_duration_seconds", "Lengths of the spans that have ended.", put_histogram,
	 SPAN(durations), .type = HISTOGRAM},
	{"span_seconds_total", "Time in spans, open ones included.", put_time, SPAN(total_ns),
	 .type = COUNTER},
	{"span_state_seconds_total", "Time in spans, by what their thread was doing.",
	 put_span_states, .table = &spans, .type = COUNTER},
	{"spans_open", "Spans that have started and not ended.", put_open_spans, SPAN(open)},
	{"spans_abandoned_total", "Spans whose end will never be known.", put_number,
	 SPAN(abandoned), .type = COUNTER},
	{"gc_pause_seconds", "Lengths of the stops for garbage collection.", put_histogram,
	 OWN(pauses), .type = HISTOGRAM, .needs = SNAPSHOT_HAS_GC},
	{"gc_collections_total", "Garbage collections.", put_collections, .type = COUNTER,
	 .needs = SNAPSHOT_HAS_GC},
	{"heap_allocated_bytes_total", "Bytes allocated, as of the last collection.", put_number,
	 OWN(allocated_bytes), .type = COUNTER, .needs = SNAPSHOT_HAS_GC},
	{"heap_copied_bytes_total", "Bytes copied by the collector.", put_number, OWN(copied_bytes),
	 .type = COUNTER, .needs = SNAPSHOT_HAS_GC},
	{"heap_live_bytes", "Live data at the last major collection.", put_number,
	 OWN(levels.live_bytes)},
	{"heap_size_bytes", "The heap's size at the last collection.", put_number,
	 OWN(levels.size_bytes)},
	{"capabilities", "The Haskell runtime's capabilities.", put_number, OWN(levels.caps)},
	{"capability_seconds_total", "The capabilities' time, by what they were doing.",
	 put_cap_states, .type = COUNTER, .needs = SNAPSHOT_HAS_SCHEDULER},
	{"program_value", "The last value that the program gave one of its counters.", put_value,
	 .table = &counters},
	{"marks_total", "Marks that the program has made.", put_value, .table = &marks,
	 .type = COUNTER},
	{"events_total", "Events read.", put_number, OWN(events), .type = COUNTER},
	{"lost_events_total", "Events dropped at a full ring or queue.", put_number,
	 OWN(lost_events), .type = COUNTER},
	{"lost_bytes_total", "Bytes of a log that were damaged or missed.", put_number,
	 OWN(lost_bytes), .type = COUNTER},
	{"late_events_total", "Events that came after their time had passed.", put_number,
	 OWN(late_events), .type = COUNTER},
};

static void put_samples(struct metric_series series)
{
	const struct metric_family *family = series.family;

	if (family->needs & ~series.account->flags ||
	    (family->type != GAUGE && !series.account->has_counts))
		return;
	if (!family->table) {
		family->put(&series);
		return;
	}

	const struct names *names =
		(const void *)((const char *)series.account + family->table->at);

	for (size_t i = 0; i < names_count(names); i++) {
		series.entry = names_at(names, i);
		family->put(&series);
	}
}

void report_metrics(FILE *out, const struct account *accounts, size_t count, uint64_t epoch)
{
	static const char *const types[] = {
		[GAUGE] = "gauge", [COUNTER] = "counter", [HISTOGRAM] = "histogram"};

	for (const struct metric_family *family = families;
	     family < families + ARRAY_SIZE(families); family++) {
		fprintf(out, "# HELP evtap_%s %s\n# TYPE evtap_%s %s\n", family->name, family->help,
			family->name, types[family->type]);
		for (size_t i = 0; i < count; i++)
			put_samples((struct metric_series){out, epoch, family, &accounts[i]});
	}
}
