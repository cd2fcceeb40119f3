#include "report/prometheus/metrics.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "report/prometheus/label.h"
#include "report/text/describe_causes.h"
#include "report/text/thread_groups.h"
#include "snapshot/figure.h"

enum family_type {
	GAUGE,
	COUNTER,
	HISTOGRAM,
};

/* Where the next sample belongs. */
struct metric_series {
	FILE *out;
	uint64_t epoch;
	bool is_openmetrics;
	const struct metric_family *family;
	const struct target_counters *counters;
	const struct name *entry; /* NULL unless the family has a table */
};

struct metric_table {
	const char *label;
	size_t at; /* of its names, in the counters */
};

struct metric_family {
	const char *name, *help;
	void (*put)(const struct metric_series *series);
	size_t at; /* of its figure: in the table's entry, or else in the counters */
	const struct metric_table *table; /* it has samples for each entry of this */
	enum family_type type;
	uint32_t needs; /* snapshot flags */
	/* If not NULL, this stands for a family for each figure of the set that has a METRIC(). */
	const struct figure_set *set;
};

static const struct metric_table spans = {"span", offsetof(struct target_counters, spans)};
static const struct metric_table marks = {"mark", offsetof(struct target_counters, marks)};
static const struct metric_table values = {"counter", offsetof(struct target_counters, values)};

/* All of a sample but its value. `label` may be NULL. */
static void put_name(const struct metric_series *series, const char *suffix, const char *label,
		     const char *text)
{
	FILE *out = series->out;
	char target[1024];

	text_fit(target, sizeof(target), series->counters->name, SIZE_MAX);
	fprintf(out, "evtap_%s%s", series->family->name, suffix);
	metric_put_label(out, '{', "target", target);
	if (series->family->type != GAUGE)
		fprintf(out, ",epoch=\"%" PRIu64 "\"", series->epoch);
	if (series->entry)
		metric_put_label(out, ',', series->family->table->label, series->entry->text.bytes);
	if (series->entry && *series->entry->category.bytes)
		metric_put_label(out, ',', "category", series->entry->category.bytes);
	if (label)
		metric_put_label(out, ',', label, text);
	fputs("} ", out);
}

static const void *figure_of(const struct metric_series *series)
{
	const void *owner = series->entry ? (const void *)series->entry : series->counters;

	return (const char *)owner + series->family->at;
}

/* Writes a sample's value. The exemplar may be NULL. */
static void put_count(const struct metric_series *series, uint64_t count,
		      const struct exemplar *exemplar)
{
	fprintf(series->out, "%" PRIu64, count);
	if (exemplar && series->is_openmetrics)
		exemplar_write(series->out, exemplar, series->family->type == HISTOGRAM);
	putc_unlocked('\n', series->out);
}

static void put_number_as(const struct metric_series *series, const char *label, const char *text,
			  uint64_t number)
{
	put_name(series, "", label, text);
	put_count(series, number, NULL);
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

static void put_errors(const struct metric_series *series)
{
	const struct span_counters *span = (const struct span_counters *)series->entry;

	put_name(series, "", NULL, NULL);
	put_count(series, span->sum.errors, &span->last_failure);
}

static void put_histogram(const struct metric_series *series)
{
	const struct metric_histogram *histogram = figure_of(series);
	const struct exemplar *exemplars =
		series->entry ? ((const struct span_counters *)series->entry)->exemplars
			      : series->counters->pause_exemplars;
	uint64_t count = 0;

	for (size_t i = 0; i < METRIC_BUCKETS; i++) {
		char bound[32] = "+Inf";

		if (i + 1 < METRIC_BUCKETS)
			snprintf(bound, sizeof(bound), SECONDS_FORMAT,
				 SECONDS(metric_bucket_bound_ns(i)));
		count += histogram->counts[i];
		put_name(series, "_bucket", "le", bound);
		put_count(series, count, &exemplars[i]);
	}
	put_name(series, "_sum", NULL, NULL);
	fprintf(series->out, SECONDS_FORMAT "\n", SECONDS(histogram->sum_ns));
	put_name(series, "_count", NULL, NULL);
	fprintf(series->out, "%" PRIu64 "\n", count);
}

static void put_up(const struct metric_series *series)
{
	put_number_as(series, NULL, NULL, series->counters->answering > 0);
}

static void put_processes(const struct metric_series *series)
{
	put_number_as(series, "state", "answering", series->counters->answering);
	put_number_as(series, "state", "silent", series->counters->silent);
}

static void put_threads(const struct metric_series *series)
{
	for (int state = 0; series->counters->answering && state <= THREAD_UNKNOWN; state++) {
		const char *name = describe_thread_state(state);
		uint64_t count = 0;

		for (size_t reason = 0; reason <= WAIT_REASONS; reason++)
			count += series->counters->threads[state][reason];
		if (state != THREAD_FINISHED)
			put_number_as(series, "state", name ? name : "unknown", count);
	}
}

static const char *reason_name(int reason)
{
	return reason < WAIT_REASONS ? describe_reason(reason) : "system call";
}

static void put_waits(const struct metric_series *series)
{
	for (int reason = 0; reason <= WAIT_REASONS; reason++)
		put_number_as(series, "on", reason_name(reason),
			      series->counters->waits[reason].count);
}

static void put_wait_times(const struct metric_series *series)
{
	for (int reason = 0; reason <= WAIT_REASONS; reason++) {
		put_name(series, "", "on", reason_name(reason));
		fprintf(series->out, SECONDS_FORMAT "\n",
			SECONDS(series->counters->waits[reason].total_ns));
	}
}

static void put_findings(const struct metric_series *series)
{
	for (int kind = 0; series->counters->answering && kind < SYMPTOM_KINDS; kind++)
		put_number_as(series, "kind", describe_symptom_kind(kind),
			      series->counters->findings[kind]);
}

static void put_blocked_threads(const struct metric_series *series)
{
	for (int reason = 0; series->counters->answering && reason <= WAIT_REASONS; reason++) {
		if (reason != WAIT_REASON_FOREIGN)
			put_number_as(series, "on", reason_name(reason),
				      series->counters->threads[THREAD_BLOCKED][reason]);
	}
}

static void put_span_states(const struct metric_series *series)
{
	const struct span_counters *span = (const struct span_counters *)series->entry;

	for_each_figure (figure, &span_figure_set) {
		char state[32];

		if (!figure->is_state || !span->has_states)
			continue;
		snprintf(state, sizeof(state), "%.*s", (int)(strlen(figure->field) - strlen("_ns")),
			 figure->field);
		put_time_in(series, state, figure_get(figure, &span->sum));
	}
}

static void put_cap_states(const struct metric_series *series)
{
	put_time_in(series, "run", series->counters->cap_run_ns);
	put_time_in(series, "gc", series->counters->cap_gc_ns);
	put_time_in(series, "idle", series->counters->cap_idle_ns);
}

/* The runtime has two generations unless it is told otherwise. */
static void put_collections(const struct metric_series *series)
{
	for (size_t i = 0; i < SNAPSHOT_GENERATIONS; i++) {
		const char generation[] = {(char)('0' + i), '\0'};

		if (i < 2 || series->counters->collections[i])
			put_number_as(series, "generation", generation,
				      series->counters->collections[i]);
	}
}

static void put_value(const struct metric_series *series)
{
	const struct metric_value *value = (const struct metric_value *)series->entry;

	if (!value->known)
		return;
	put_name(series, "", NULL, NULL);
	fprintf(series->out, "%s\n", units_plain_decimal(value->value, value->places).text);
}

#define OWN(field) .at = offsetof(struct target_counters, field)
#define SPAN(field) .at = offsetof(struct span_counters, field), .table = &spans

static const struct metric_family families[] = {
	{"up", "1 if at least one of the target's processes answers, otherwise 0.", put_up},
	{"processes", "Number of the target's processes, by whether they answer.", put_processes},
	{"process_seconds_total", "Total time for which the target's processes have been traced.",
	 put_time, OWN(process_ns), .type = COUNTER},
	{"span_duration_seconds", "Duration of the spans that have ended.", put_histogram,
	 SPAN(durations), .type = HISTOGRAM},
	{.set = &span_figure_set, SPAN(sum)},
	{"gc_pause_seconds", "Duration of garbage collection pauses.", put_histogram, OWN(pauses),
	 .type = HISTOGRAM, .needs = SNAPSHOT_HAS_GC},
	{"gc_collections_total", "Number of garbage collections, by generation.", put_collections,
	 .type = COUNTER, .needs = SNAPSHOT_HAS_GC},
	{.set = &run_figure_sets[RUN_SET_GC], OWN(sum)},
	{.set = &run_figure_sets[RUN_SET_HEAP], OWN(sum)},
	{.set = &run_figure_sets[RUN_SET_SPARKS], OWN(sum)},
	{"threads", "Number of live threads, by state.", put_threads},
	{"threads_blocked", "Number of blocked threads, by what they are waiting for.",
	 put_blocked_threads},
	{"waits_total", "Number of finished waits inside spans, by what was waited for.", put_waits,
	 .type = COUNTER},
	{"wait_seconds_total",
	 "Total duration of finished waits inside spans, by what was waited for.", put_wait_times,
	 .type = COUNTER},
	{"findings", "Number of findings in the recent history (EVTAP_HISTORY), by kind.",
	 put_findings},
	{"triggers_fired_total",
	 "Times that a trigger's limit was passed and a snapshot was taken.", put_number,
	 OWN(triggers_fired), .type = COUNTER},
	{"triggers_skipped_total",
	 "Times that a trigger's limit was passed and no snapshot was taken.", put_number,
	 OWN(triggers_skipped), .type = COUNTER},
	{"capabilities", "Number of enabled capabilities in the Haskell runtime.", put_number,
	 OWN(caps)},
	{"capability_seconds_total", "Total time of the capabilities, by what they were doing.",
	 put_cap_states, .type = COUNTER, .needs = SNAPSHOT_HAS_SCHEDULER},
	{"program_value", "Latest value of each of the program's own counters.", put_value,
	 .table = &values},
	{"marks_total", "Number of times that the program has logged each mark.", put_value,
	 .table = &marks, .type = COUNTER},
	{.set = &run_figure_sets[RUN_SET_HEAD], OWN(sum)},
	{.set = &run_figure_sets[RUN_SET_PERIOD], OWN(sum)},
};

static void put_samples(struct metric_series series)
{
	const struct metric_family *family = series.family;

	if (family->needs & ~series.counters->flags ||
	    (family->type != GAUGE && !series.counters->has_counts) ||
	    (family->type == GAUGE && family->set && !series.counters->answering))
		return;
	if (!family->table) {
		family->put(&series);
		return;
	}

	const struct names *names =
		(const void *)((const char *)series.counters + family->table->at);

	for (size_t i = 0; i < names_count(names); i++) {
		series.entry = names_at(names, i);
		family->put(&series);
	}
}

/* The first state of a span names the family, which has a sample for each of the states. */
static struct metric_family family_of(struct metric_family family, const struct figure *figure)
{
	family.name = figure->in[FOR_METRICS].name;
	family.help = figure->in[FOR_METRICS].help;
	family.put = figure->is_state            ? put_span_states
		     : figure->unit == FIGURE_NS ? put_time
						 : put_number;
	if (family.table == &spans && figure->at == offsetof(struct span_row, errors))
		family.put = put_errors;
	family.at += figure->at;
	family.type = figure->is_gauge ? GAUGE : COUNTER;
	family.needs = figure->is_gauge ? 0 : family.set->needs | figure->needs;
	return family;
}

static void put_family(struct metric_series series, struct metric_family family,
		       const struct target_counters *targets, size_t count)
{
	static const char *const types[] = {
		[GAUGE] = "gauge", [COUNTER] = "counter", [HISTOGRAM] = "histogram"};

	/* In OpenMetrics, only a counter's samples have the suffix. */
	const int length =
		(int)(strlen(family.name) -
		      (series.is_openmetrics && family.type == COUNTER ? strlen("_total") : 0));

	fprintf(series.out, "# HELP evtap_%.*s %s\n# TYPE evtap_%.*s %s\n", length, family.name,
		family.help, length, family.name, types[family.type]);
	series.family = &family;
	for (series.counters = targets; series.counters < targets + count; series.counters++)
		put_samples(series);
}

static void put_families(struct metric_series series, const struct target_counters *targets,
			 size_t count)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		if (!families[i].set) {
			put_family(series, families[i], targets, count);
			continue;
		}
		for_each_figure_in (figure, families[i].set, FOR_METRICS)
			put_family(series, family_of(families[i], figure), targets, count);
	}
}

void report_metrics(FILE *out, const struct target_counters *targets, size_t count, uint64_t epoch)
{
	put_families((struct metric_series){out, epoch}, targets, count);
}

void report_openmetrics(FILE *out, const struct target_counters *targets, size_t count,
			uint64_t epoch)
{
	put_families((struct metric_series){out, epoch, true}, targets, count);
	fputs("# EOF\n", out);
}
