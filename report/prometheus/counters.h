/*
 * Counts that only ever rise, kept across the processes that come and go behind one target. Each
 * process adds what it has done between two snapshots of its totals.
 */
#pragma once

#include "base/names.h"
#include "snapshot/snapshot.h"

/* Four to each power of two, from a microsecond to 69 seconds; then one for all that is longer. */
#define ACCOUNT_BUCKETS 106

struct account_histogram {
	uint64_t counts[ACCOUNT_BUCKETS];
	uint64_t sum_ns;
};

/* Names in an account are C strings, cut short and harmless. */
struct account_span {
	struct name name;
	struct account_histogram durations;
	uint64_t total_ns, abandoned;
	uint64_t run_ns, runnable_ns, gc_ns, blocked_ns;
	bool has_states;
	uint64_t open; /* a level */
};

/* A mark's count, or a counter's level. */
struct account_value {
	struct name name;
	int64_t value;
	bool known;
};

/* Of the processes that answer just now. Each is FIGURE_NONE if none of them has it. */
struct account_levels {
	uint64_t caps, live_bytes, size_bytes;
};

struct account {
	const char *name;
	bool has_counts;
	uint32_t flags; /* of every snapshot so far */
	struct names spans, marks, counters;
	uint64_t process_ns, events, lost_events, lost_bytes, late_events;
	uint64_t cap_run_ns, cap_gc_ns, cap_idle_ns;
	uint64_t allocated_bytes, copied_bytes;
	uint64_t collections[SNAPSHOT_GENERATIONS];
	struct account_histogram pauses;

	uint64_t answering, silent;
	struct account_levels levels;
};

/* So many spans, marks and counters each get an entry, for good. `name` must outlive it. */
void account_init(struct account *account, const char *name, size_t name_limit);
void account_finish(struct account *account);

/* `before` is the same process's previous snapshot, or NULL. Returns 0 or -ENOMEM. */
int account_add(struct account *account, const struct snapshot *before, const struct snapshot *now);

void account_clear_levels(struct account *account);

/* Takes a process's latest snapshot, or NULL if it does not answer. */
void account_add_levels(struct account *account, const struct snapshot *now);

/* The longest duration in a bucket other than the last. */
uint64_t account_bound_ns(size_t bucket);
