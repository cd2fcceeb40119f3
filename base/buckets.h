/* Time cut into equal buckets, and how an interval spreads over them. */
#pragma once

#include "base/macros.h"

/* The last bucket ends at `end_ns`, so it may be shorter or longer than the others. */
struct bucket_axis {
	uint64_t start_ns, end_ns;
	uint64_t bucket_ns;
	size_t count;
};

/* As many buckets as it takes to reach the end, and at least one. */
static inline struct bucket_axis bucket_axis_over(uint64_t start_ns, uint64_t end_ns,
						  uint64_t bucket_ns)
{
	return (struct bucket_axis){start_ns, end_ns, bucket_ns,
				    (max_u64(end_ns - start_ns, 1) - 1) / bucket_ns + 1};
}

/* Past the last bucket, the axis's end. */
static inline uint64_t bucket_start_ns(const struct bucket_axis *axis, size_t bucket)
{
	return bucket < axis->count
		       ? min_u64(axis->start_ns + bucket * axis->bucket_ns, axis->end_ns)
		       : axis->end_ns;
}

static inline uint64_t bucket_length_ns(const struct bucket_axis *axis, size_t bucket)
{
	return bucket_start_ns(axis, bucket + 1) - bucket_start_ns(axis, bucket);
}

/* The bucket that holds the time, or else the nearest. The axis must have one. */
static inline size_t bucket_holding(const struct bucket_axis *axis, uint64_t time_ns)
{
	return min_u64((time_ns - min_u64(time_ns, axis->start_ns)) / axis->bucket_ns,
		       axis->count - 1);
}

/* How much time two intervals have in common. */
static inline uint64_t overlap_ns(uint64_t start_ns, uint64_t end_ns, uint64_t from_ns,
				  uint64_t to_ns)
{
	uint64_t last_ns = min_u64(end_ns, to_ns);

	return last_ns - min_u64(last_ns, max_u64(start_ns, from_ns));
}

/* The part of an interval that lies in one bucket. */
struct bucket_piece {
	size_t bucket;
	uint64_t from_ns, to_ns;
};

/* The interval's first piece. It is empty if none of the interval lies on the axis. */
static inline struct bucket_piece bucket_piece_of(const struct bucket_axis *axis, uint64_t from_ns,
						  uint64_t to_ns)
{
	if (!axis->count)
		return (struct bucket_piece){0};

	size_t bucket = bucket_holding(axis, from_ns);

	return (struct bucket_piece){bucket, max_u64(from_ns, axis->start_ns),
				     min_u64(to_ns, bucket_start_ns(axis, bucket + 1))};
}

/* Each piece that is not empty, in order. The arguments are evaluated many times. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `piece` is declared here */
#define bucket_for_each_piece(piece, axis, from, to)                                               \
	for (struct bucket_piece piece = bucket_piece_of(axis, from, to);                          \
	     piece.from_ns < piece.to_ns; piece = bucket_piece_of(axis, piece.to_ns, to))
/* NOLINTEND(bugprone-macro-parentheses) */

/*
 * Adds an interval of any length to every bucket in four sums. `steps` has `count` + 1 numbers:
 * each bucket's time, less that of the bucket before. `end_ns` must lie inside the last bucket.
 */
static ALWAYS_INLINE void bucket_steps_add(const struct bucket_axis *axis, uint64_t *steps,
					   uint64_t from_ns, uint64_t to_ns)
{
	const uint64_t size = axis->bucket_ns;
	uint64_t to = min_u64(max_u64(to_ns, axis->start_ns), axis->end_ns) - axis->start_ns;
	uint64_t from = min_u64(max_u64(from_ns, axis->start_ns) - axis->start_ns, to);

	steps[from / size] += size - from % size;
	steps[from / size + 1] += from % size;
	steps[to / size] -= size - to % size;
	steps[to / size + 1] -= to % size;
}
