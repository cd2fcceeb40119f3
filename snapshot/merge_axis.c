/* Puts the parts of a merged snapshot on one axis of time. */
#include <math.h>
#include <stdlib.h>

#include "snapshot/merging.h"

/* The result has this many buckets at most, or else one more than its longest part. */
#define BUCKETS_MAX 600

/* A part with no wall clock is taken to end when the last of the others does. */
static void set_shifts(struct merging *merging)
{
	uint64_t zero = FIGURE_NONE, end_ns = 0;

	for (size_t i = 0; i < merging->part_count; i++)
		zero = min_u64(zero, merging->parts[i].snapshot->unix_ns_at_zero);
	for (size_t i = 0; i < merging->part_count; i++) {
		struct merge_part *part = &merging->parts[i];

		if (part->snapshot->unix_ns_at_zero != FIGURE_NONE)
			part->shift_ns = part->snapshot->unix_ns_at_zero - zero;
		end_ns = max_u64(end_ns, part->shift_ns + part->snapshot->end_ns);
	}
	for (size_t i = 0; i < merging->part_count; i++) {
		struct merge_part *part = &merging->parts[i];

		if (part->snapshot->unix_ns_at_zero == FIGURE_NONE)
			part->shift_ns = end_ns - part->snapshot->end_ns;
	}
	merging->draft.head.unix_ns_at_zero = zero;
	merging->draft.head.end_ns = end_ns;
}

static void set_buckets(struct merging *merging)
{
	struct snapshot *head = &merging->draft.head;
	uint64_t start_ns = head->end_ns, limit = BUCKETS_MAX;

	for (size_t i = 0; i < merging->part_count; i++) {
		const struct snapshot *part = merging->parts[i].snapshot;

		if (!part->bucket_count)
			continue;
		start_ns = min_u64(start_ns, part->buckets_start_ns + merging->parts[i].shift_ns);
		head->bucket_ns = max_u64(head->bucket_ns, part->bucket_ns);
		limit = max_u64(limit, part->bucket_count + UINT64_C(1));
	}
	if (!head->bucket_ns)
		return;

	uint64_t count = bucket_axis_over(start_ns, head->end_ns, head->bucket_ns).count;

	head->bucket_count = min_u64(count, limit);
	head->buckets_start_ns = start_ns + (count - head->bucket_count) * head->bucket_ns;
}

/* A part's buckets, on the result's clock. */
static struct bucket_axis part_axis(const struct merge_part *part)
{
	struct bucket_axis axis = snapshot_axis(part->snapshot);

	axis.start_ns += part->shift_ns;
	axis.end_ns += part->shift_ns;
	return axis;
}

/* The time that a part's processes spent between two times on the result's clock, added up. */
static double process_time(const struct merge_part *part, uint64_t from_ns, uint64_t to_ns)
{
	const struct member_row *members = snapshot_rows(part->snapshot, SNAPSHOT_MEMBERS);
	size_t count = snapshot_count(part->snapshot, SNAPSHOT_MEMBERS);
	uint64_t total_ns = count ? 0 : to_ns - from_ns;

	for (size_t i = 0; i < count; i++)
		total_ns += overlap_ns(members[i].start_ns, members[i].end_ns,
				       from_ns - part->shift_ns, to_ns - part->shift_ns);
	return (double)total_ns;
}

static void set_process_times(struct merging *merging, const struct merge_part *part)
{
	struct bucket_axis axis = snapshot_axis(&merging->draft.head), source = part_axis(part);

	if (!source.count || !axis.bucket_ns)
		return;
	bucket_for_each_piece (piece, &axis, source.start_ns, source.end_ns)
		merging->process_ns[piece.bucket] += process_time(part, piece.from_ns, piece.to_ns);
}

void merging_lay_out(struct merging *merging)
{
	struct snapshot *head = &merging->draft.head;

	set_shifts(merging);
	set_buckets(merging);
	merging->process_ns = calloc(head->bucket_count + 1, sizeof(double));
	merging->draft.failed |= !merging->process_ns;
	head->start_ns = head->end_ns;
	for (size_t i = 0; merging->process_ns && i < merging->part_count; i++) {
		const struct merge_part *part = &merging->parts[i];

		head->start_ns = min_u64(head->start_ns, part->snapshot->start_ns + part->shift_ns);
		head->recent_ns = max_u64(head->recent_ns, part->snapshot->recent_ns);
		set_process_times(merging, part);
	}
}

uint64_t merging_recent(const struct merging *merging, const struct merge_part *part,
			uint64_t figure)
{
	const struct snapshot *head = &merging->draft.head;
	uint64_t recent_ns = part->snapshot->recent_ns;
	uint64_t shared_ns = overlap_ns(part->snapshot->start_ns + part->shift_ns,
					part->snapshot->end_ns + part->shift_ns,
					head->end_ns - head->recent_ns, head->end_ns);

	return recent_ns ? ((unsigned __int128)figure * shared_ns + recent_ns / 2) / recent_ns : 0;
}

/* What a bucket holds is taken to be spread evenly over it. */
void merging_add_strip(struct merging *merging, struct strip_ref to, const struct merge_part *part,
		       struct strip_ref from, enum strip_unit unit)
{
	struct bucket_axis axis = snapshot_axis(&merging->draft.head), source = part_axis(part);
	const float *values = snapshot_strip(part->snapshot, from);
	float *cells = draft_strip(&merging->draft, to);

	for (size_t i = 0; values && cells && i < source.count; i++) {
		uint64_t start_ns = bucket_start_ns(&source, i),
			 end_ns = bucket_start_ns(&source, i + 1);
		double density = values[i];

		if (density == 0 || start_ns >= end_ns)
			continue;
		if (unit == STRIP_PROCESS_SHARE)
			density *= process_time(part, start_ns, end_ns);
		if (unit != STRIP_SHARE)
			density /= (double)(end_ns - start_ns);
		bucket_for_each_piece (piece, &axis, start_ns, end_ns) {
			double whole = unit == STRIP_AMOUNT ? 1
				       : unit == STRIP_SHARE
					       ? (double)bucket_length_ns(&axis, piece.bucket)
					       : merging->process_ns[piece.bucket];

			if (whole > 0)
				cells[piece.bucket] +=
					(float)(density * (double)(piece.to_ns - piece.from_ns) /
						whole);
		}
	}
}

void merging_add_levels(struct merging *merging, struct strip_ref to, const struct merge_part *part,
			struct strip_ref from)
{
	struct bucket_axis axis = snapshot_axis(&merging->draft.head), source = part_axis(part);
	const float *values = snapshot_strip(part->snapshot, from);
	float *cells = draft_strip(&merging->draft, to);

	/* A part that ends less than a bucket before the others is still running. */
	uint64_t end_ns =
		axis.end_ns - source.end_ns < axis.bucket_ns ? axis.end_ns : source.end_ns;

	if (!values || !cells)
		return;
	bucket_for_each_piece (piece, &axis, source.start_ns, end_ns) {
		float level = NAN, *cell = &cells[piece.bucket];

		for (size_t i = bucket_holding(&source, piece.from_ns);
		     i <= bucket_holding(&source, piece.to_ns - 1); i++)
			level = fmaxf(level, values[i]);
		if (!isnan(level))
			*cell = isnan(*cell) ? level : *cell + level;
	}
}

void merging_add_counts(struct merging *merging, struct strip_ref to, const struct merge_part *part,
			struct strip_ref from)
{
	struct bucket_axis axis = snapshot_axis(&merging->draft.head), source = part_axis(part);
	const float *values = snapshot_strip(part->snapshot, from);
	float *cells = draft_strip(&merging->draft, to);

	for (size_t i = 0; values && cells && i < source.count; i++) {
		uint64_t middle_ns = bucket_start_ns(&source, i) + bucket_length_ns(&source, i) / 2;

		if (middle_ns >= axis.start_ns)
			cells[bucket_holding(&axis, middle_ns)] += values[i];
	}
}
