/*
 * The Prometheus counters and gauges of one target. Counters only rise, while the target's
 * processes come and go: each process adds what it has done between two snapshots of its totals.
 */
#pragma once

#include "base/names.h"
#include "report/prometheus/exemplar.h"
#include "snapshot/findings.h"

/* Four to each power of two, from a microsecond to 69 seconds; then one for all that is longer. */
#define METRIC_BUCKETS 106

struct metric_histogram {
	uint64_t counts[METRIC_BUCKETS];
	uint64_t sum_ns;
};

struct metric_waits {
	uint64_t count, total_ns;
};

/* Names here are C strings, cut short and made harmless. */
struct span_counters {
	struct name name;
	struct metric_histogram durations;
	struct exemplar exemplars[METRIC_BUCKETS], last_failure;
	struct span_row sum; /* only its figures are set */
	bool has_states;
};

/* A mark's count, or the value of one of the program's counters. */
struct metric_value {
	struct name name;
	int64_t value;
	unsigned places; /* as in a struct decimal */
	bool known;
};

struct target_counters {
	const char *name;
	bool has_counts;
	uint32_t flags;                    /* of every snapshot so far */
	struct names spans, marks, values; /* the last are the program's own counters */
	struct snapshot sum;               /* only the figures of the run are set */
	uint64_t process_ns, cap_run_ns, cap_gc_ns, cap_idle_ns;
	uint64_t collections[SNAPSHOT_GENERATIONS];
	struct metric_histogram pauses;
	struct exemplar pause_exemplars[METRIC_BUCKETS];
	struct metric_waits waits[WAIT_REASONS + 1]; /* by reason, as `threads` */
	uint64_t triggers_fired, triggers_skipped;

	/* Gauges. Like those in the sums, they cover the processes that answer just now. */
	uint64_t answering, silent;
	uint64_t findings[SYMPTOM_KINDS];
	uint64_t caps;                                          /* or FIGURE_NONE */
	uint64_t threads[THREAD_UNKNOWN + 1][WAIT_REASONS + 1]; /* by state, and what blocks them;
								   the last is any system call */
};

/* Up to `name_limit` spans, marks and values each keep an entry. `name` is not copied. */
void target_counters_init(struct target_counters *counters, const char *name, size_t name_limit);
void target_counters_finish(struct target_counters *counters);

/* `before` is the same process's previous snapshot, or NULL. Returns 0 or -ENOMEM. */
int target_counters_add(struct target_counters *counters, const struct snapshot *before,
			const struct snapshot *now);

void target_counters_clear_gauges(struct target_counters *counters);

/* Takes a process's latest snapshot, or NULL if it does not answer. */
void target_counters_add_gauges(struct target_counters *counters, const struct snapshot *now);

/* The longest duration in a bucket other than the last. */
uint64_t metric_bucket_bound_ns(size_t bucket);
