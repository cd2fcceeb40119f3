/* What stands out in a snapshot as a cause of slowness. docs/slow-service.md gives the rules. */
#pragma once

#include "base/clock.h"
#include "snapshot/gc_advice.h"
#include "snapshot/snapshot.h"

#define SYMPTOMS_OF_A_KIND 3
#define CONVOY_LEAST_NS (50 * NS_PER_MS)

enum symptom_kind {
	SYMPTOM_STUCK,
	SYMPTOM_SLOW,
	SYMPTOM_CONVOY,
	SYMPTOM_LEAK,
	SYMPTOM_GC,
	SYMPTOM_KINDS,
};

/* Points into its snapshot. */
struct symptom {
	enum symptom_kind kind;
	uint64_t weight;
	const struct span_row *span;          /* stuck or slow */
	const struct instance_row *instance;  /* likewise */
	unsigned alike;                       /* others of the span's slowest that stand out too */
	const struct wait_row *wait;          /* a convoy */
	const struct trend_row *trend, *band; /* a leak, and the band that grows, if known */
	struct gc_advice advice;
};

/* By kind, and the worst of each first. */
struct diagnosis {
	size_t count;
	struct symptom symptoms[SYMPTOM_KINDS * SYMPTOMS_OF_A_KIND];
};

struct diagnosis diagnose(const struct snapshot *snapshot);

/* Whether the waits were in this span, or in one inside it while it was the outermost. */
bool wait_is_in(const struct snapshot *snapshot, const struct wait_row *wait,
		const struct span_row *span);
