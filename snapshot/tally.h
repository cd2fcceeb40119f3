/* Deltas added up, a row for each kind and key. */
#pragma once

#include "snapshot/delta.h"

struct tally_row {
	uint64_t key;
	struct strview text;
	struct histogram histogram;
	uint32_t place; /* for whoever builds a snapshot */
	uint64_t figures[];
};

/* Zeroed, with the first two fields set, means empty. */
struct tally {
	/* Of the threads that the analyzer has let go, only the busiest so many keep their rows. */
	size_t thread_limit;
	/* The deltas are a part of a longer run, so a thread born earlier must keep its row. */
	bool partial;

	struct map rows[DELTA_KINDS];
	size_t foldable;
	uint64_t fold_below_ns; /* a thread less busy than this would fold */
};

/* Returns 0 or -ENOMEM. */
int tally_add(struct tally *tally, const struct buffer *deltas);

/* Appends the rows as deltas, and finishes the tally. */
void tally_drain(struct tally *tally, struct buffer *out);

void tally_finish(struct tally *tally);

static inline uint64_t span_total_ns(const uint64_t *figures)
{
	return figures[SPAN_TOTAL_NS];
}

static inline uint64_t wait_total_ns(const uint64_t *figures)
{
	return figures[WAIT_TOTAL_NS];
}

/* What orders threads: time on a capability, or for a native thread time in spans. */
static inline uint64_t thread_busy_ns(const uint64_t *figures)
{
	return figures[THREAD_RUN_NS] ? figures[THREAD_RUN_NS] : figures[THREAD_SPAN_NS];
}

static inline void thread_fold(uint64_t *others, const uint64_t *figures)
{
	for (size_t i = 0; i < THREAD_MAXIMA; i++)
		others[i] += figures[i];
}

/* A kind's rows, to free(), with the largest `weight` first and then by key. NULL without memory.
 */
struct ranked_row {
	uint64_t weight;
	struct tally_row *row;
};
struct ranked_row *tally_rank(const struct tally *tally, enum delta_kind kind,
			      uint64_t (*weigh)(const uint64_t *figures));
