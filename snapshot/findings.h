/* What stands out in a snapshot as a cause of slowness. */
#pragma once

#include "base/clock.h"
#include "snapshot/gc_advice.h"
#include "snapshot/snapshot.h"

#define SYMPTOMS_OF_A_KIND 3
#define LEAK_LEAST_THREADS 100

enum symptom_kind {
	SYMPTOM_STALL,
	SYMPTOM_DEADLOCK,
	SYMPTOM_ERRORS,
	SYMPTOM_STUCK,
	SYMPTOM_SLOW,
	SYMPTOM_CONVOY,
	SYMPTOM_CONTENTION,
	SYMPTOM_LEAK,
	SYMPTOM_GC,
	SYMPTOM_KINDS,
};

/* Points into its snapshot. */
struct symptom {
	enum symptom_kind kind;
	uint64_t weight;
	const struct span_row *span;         /* stuck or slow */
	const struct instance_row *instance; /* likewise */
	unsigned alike;                      /* others of the slowest, or of the stalls, like it */
	const struct stall_row *stall;
	const struct wait_row *wait;          /* a convoy */
	const struct trend_row *trend, *band; /* a leak, and the band that grows, if known */
	struct gc_advice advice;
	const struct thread_group_row *group; /* or the threads that do */
	const struct held_row *held;          /* contention; or the longest wait of a deadlock */
};

/* By kind, and the worst of each first. */
struct diagnosis {
	size_t count;
	struct symptom symptoms[SYMPTOM_KINDS * SYMPTOMS_OF_A_KIND];
};

struct diagnosis diagnose(const struct snapshot *snapshot);

/* The span in which the thread ran, or NULL. */
static inline const struct instance_row *stall_instance(const struct snapshot *snapshot,
							const struct stall_row *stall)
{
	size_t count;
	const struct instance_row *row =
		snapshot_range(snapshot, SNAPSHOT_INSTANCES, stall->instance, &count);

	return count ? row : NULL;
}

/* Whether the waits were in this span, or in one inside it while it was the outermost. */
bool wait_is_in(const struct snapshot *snapshot, const struct wait_row *wait,
		const struct span_row *span);

bool is_in_deadlock(const struct symptom *deadlock, const struct held_row *row);

/* The figures of all the waits for black holes in the row's span. */
struct wait_row black_hole_waits(const struct snapshot *snapshot, const struct held_row *held);
