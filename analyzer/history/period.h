/* The deltas of a stretch of time, in buckets, within a bound on their number and their bytes. */
#pragma once

#include <urcu/list.h>

#include "snapshot/delta.h"

struct bucket {
	uint64_t start_ns; /* it ends where the next one starts */
	struct buffer deltas;
	size_t compact_size; /* the size of `deltas` when no key was in it twice */
};

struct period {
	struct cds_list_head link;
	uint64_t bucket_ns; /* every bucket is a whole number of these */
	uint64_t due_ns;    /* when the last bucket ends */
	size_t bucket_limit;
	size_t bytes_limit;
	bool rolling; /* at the limit the oldest bucket goes; otherwise buckets get twice as long */
	struct buffer buckets;
	struct buffer slowest; /* analyzer/spans/slowest.c fills it, and must finish it */
};

/* `shape` gives bucket_ns, both limits and `rolling`. Those that can fail return 0 or -ENOMEM. */
int period_create(const struct period *shape, uint64_t start_ns, struct period **out);
void period_destroy(struct period *period);

/* Adds to the last bucket. */
int period_add(struct period *period, const struct buffer *deltas);

/* Starts the next bucket at `due_ns`. No event comes before `until_ns`. */
int period_turn(struct period *period, uint64_t until_ns);

static inline size_t period_bucket_count(const struct period *period)
{
	return BUFFER_COUNT(&period->buckets, struct bucket);
}

static inline struct bucket *period_bucket(const struct period *period, size_t index)
{
	return BUFFER_ITEMS(&period->buckets, struct bucket) + index;
}
