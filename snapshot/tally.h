/* Deltas added up, a row for each kind and key. */
#pragma once

#include "snapshot/delta.h"
#include "snapshot/stack_tally.h"

struct tally_row {
	uint64_t key;
	struct strview text;
	uint32_t place; /* for whoever builds a snapshot */
	uint64_t *figures;
	struct histogram histogram;
};

/* Zeroed, with the first two fields and the limit on stacks set, means empty. */
struct tally {
	/* How many forgotten threads keep their rows. The less busy ones fold into one row. */
	size_t thread_limit;
	/* The deltas are a part of a longer run, so a thread born earlier must keep its row. */
	bool partial;
	struct stack_tally stacks;

	struct map rows[DELTA_KINDS];
	struct region memory;        /* of the rows */
	struct buffer spare_threads; /* of pointers to rows that were folded */
	size_t foldable;
	uint64_t fold_below_ns; /* a thread less busy than this would fold */
};

/* Adds an empty row, in place of any with that key. NULL when memory runs out. */
struct tally_row *tally_add_row(struct tally *tally, enum delta_kind kind, uint64_t key);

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

struct ranked_row {
	uint64_t weight, key;
	struct tally_row *row; /* NULL after the last */
};

/* A kind's rows, the largest weight first and then by key. Free it. NULL when memory runs out. */
struct ranked_row *tally_rank(const struct tally *tally, enum delta_kind kind,
			      uint64_t (*weigh)(const uint64_t *figures));
