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

	uint64_t count = (max_u64(head->end_ns - start_ns, 1) - 1) / head->bucket_ns + 1;

	head->bucket_count = min_u64(count, limit);
	head->buckets_start_ns = start_ns + (count - head->bucket_count) * head->bucket_ns;
}

static uint64_t bucket_start(const struct snapshot *snapshot, uint64_t bucket)
{
	return min_u64(snapshot->buckets_start_ns + bucket * snapshot->bucket_ns, snapshot->end_ns);
}

/* The first bucket that ends after that time. */
static uint64_t bucket_at(const struct snapshot *snapshot, uint64_t time_ns)
{
	return (time_ns - min_u64(time_ns, snapshot->buckets_start_ns)) / snapshot->bucket_ns;
}

static uint64_t overlap(uint64_t start_ns, uint64_t end_ns, uint64_t from_ns, uint64_t to_ns)
{
	uint64_t last_ns = min_u64(end_ns, to_ns);

	return last_ns - min_u64(last_ns, max_u64(start_ns, from_ns));
}

/* The time that a part's processes spent between two of its own times, added up. */
static uint64_t process_time(const struct snapshot *part, uint64_t from_ns, uint64_t to_ns)
{
	const struct member_row *members = snapshot_rows(part, SNAPSHOT_MEMBERS);
	size_t count = snapshot_count(part, SNAPSHOT_MEMBERS);
	uint64_t total_ns = count ? 0 : to_ns - from_ns;

	for (size_t i = 0; i < count; i++)
		total_ns += overlap(members[i].start_ns, members[i].end_ns, from_ns, to_ns);
	return total_ns;
}

static void set_process_times(struct merging *merging, const struct merge_part *part)
{
	const struct snapshot *head = &merging->draft.head;
	uint64_t from_ns = part->snapshot->buckets_start_ns + part->shift_ns;
	uint64_t to_ns = part->snapshot->end_ns + part->shift_ns;

	for (size_t i = 0; part->snapshot->bucket_count && i < head->bucket_count; i++) {
		uint64_t start_ns = max_u64(bucket_start(head, i), from_ns);
		uint64_t end_ns = min_u64(bucket_start(head, i + 1), to_ns);

		if (start_ns < end_ns)
			merging->process_ns[i] += (double)process_time(
				part->snapshot, start_ns - part->shift_ns, end_ns - part->shift_ns);
	}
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
	uint64_t shared_ns = overlap(part->snapshot->start_ns + part->shift_ns,
				     part->snapshot->end_ns + part->shift_ns,
				     head->end_ns - head->recent_ns, head->end_ns);

	return recent_ns ? ((unsigned __int128)figure * shared_ns + recent_ns / 2) / recent_ns : 0;
}

/* What a bucket holds is taken to be spread evenly over it. */
void merging_add_strip(struct merging *merging, struct strip_ref to, const struct merge_part *part,
		       struct strip_ref from, enum strip_unit unit)
{
	const struct snapshot *head = &merging->draft.head, *source = part->snapshot;
	const float *values = snapshot_strip(source, from);
	float *cells = draft_strip(&merging->draft, to);

	for (size_t i = 0; values && cells && i < source->bucket_count; i++) {
		uint64_t start_ns = bucket_start(source, i), end_ns = bucket_start(source, i + 1);
		double density = values[i];

		if (density == 0 || start_ns >= end_ns)
			continue;
		if (unit == STRIP_PROCESS_SHARE)
			density *= (double)process_time(source, start_ns, end_ns);
		if (unit != STRIP_SHARE)
			density /= (double)(end_ns - start_ns);
		start_ns += part->shift_ns;
		end_ns += part->shift_ns;
		for (uint64_t at = bucket_at(head, start_ns); at < head->bucket_count; at++) {
			uint64_t from_ns = bucket_start(head, at),
				 to_ns = bucket_start(head, at + 1);
			uint64_t shared_ns = overlap(start_ns, end_ns, from_ns, to_ns);
			double whole = unit == STRIP_AMOUNT  ? 1
				       : unit == STRIP_SHARE ? (double)(to_ns - from_ns)
							     : merging->process_ns[at];

			if (!shared_ns)
				break;
			if (whole > 0)
				cells[at] += (float)(density * (double)shared_ns / whole);
		}
	}
}

void merging_add_levels(struct merging *merging, struct strip_ref to, const struct merge_part *part,
			struct strip_ref from)
{
	const struct snapshot *head = &merging->draft.head, *source = part->snapshot;
	const float *values = snapshot_strip(source, from);
	float *cells = draft_strip(&merging->draft, to);

	/* A part whose last bucket is a little behind the others' has not ended. */
	uint64_t end_ns = source->end_ns + part->shift_ns;

	if (head->end_ns - end_ns < head->bucket_ns)
		end_ns = head->end_ns;
	for (size_t at = 0; values && cells && at < head->bucket_count; at++) {
		uint64_t from_ns =
			max_u64(bucket_start(head, at), source->buckets_start_ns + part->shift_ns);
		uint64_t to_ns = min_u64(bucket_start(head, at + 1), end_ns);
		float level = NAN;

		if (from_ns >= to_ns)
			continue;
		for (size_t i = snapshot_bucket_at(source, from_ns - part->shift_ns);
		     i <= snapshot_bucket_at(source, to_ns - 1 - part->shift_ns); i++)
			level = fmaxf(level, values[i]);
		if (!isnan(level))
			cells[at] = isnan(cells[at]) ? level : cells[at] + level;
	}
}

void merging_add_counts(struct merging *merging, struct strip_ref to, const struct merge_part *part,
			struct strip_ref from)
{
	const struct snapshot *head = &merging->draft.head, *source = part->snapshot;
	const float *values = snapshot_strip(source, from);
	float *cells = draft_strip(&merging->draft, to);

	for (size_t i = 0; values && cells && i < source->bucket_count; i++) {
		uint64_t middle_ns = (bucket_start(source, i) + bucket_start(source, i + 1)) / 2 +
				     part->shift_ns;

		if (middle_ns >= head->buckets_start_ns)
			cells[snapshot_bucket_at(head, middle_ns)] += values[i];
	}
}
