/* Groups of threads add up over the workers. */
#include "snapshot/merging.h"

static uint32_t traits_of(const struct thread_group_row *row)
{
	return (uint32_t)row->state << 16 | row->wait_reason << 8 | row->native;
}

int merging_compare_thread_groups(const struct part_row *a, const struct part_row *b)
{
	const struct thread_group_row *left = a->row, *right = b->row;
	int order = merging_compare_texts(a, left->label, b, right->label);

	if (!order)
		order = merging_compare_texts(a, left->forked_in, b, right->forked_in);
	if (!order)
		order = (traits_of(left) > traits_of(right)) - (traits_of(left) < traits_of(right));
	return order;
}

static const uint32_t *frames_of(const struct part_row *stack, size_t *depth)
{
	return snapshot_range(stack->part->snapshot, SNAPSHOT_FRAMES,
			      ((const struct thread_group_row *)stack->row)->frames, depth);
}

int merging_compare_thread_stacks(const struct part_row *a, const struct part_row *b)
{
	size_t a_depth, b_depth;
	const uint32_t *left = frames_of(a, &a_depth), *right = frames_of(b, &b_depth);
	int order =
		merging_compare_thread_groups(a, b) ?: (a_depth > b_depth) - (a_depth < b_depth);

	for (size_t i = 0; !order && i < a_depth; i++)
		order = merging_compare_texts(
			a, snapshot_function(a->part->snapshot, left[i])->name, b,
			snapshot_function(b->part->snapshot, right[i])->name);
	return order;
}

static struct row_range copy_frames(struct merging *merging, const struct part_row *stack)
{
	struct row_range copy = {0};
	size_t depth;
	const uint32_t *frames = frames_of(stack, &depth);

	for (size_t i = 0; i < depth; i++) {
		const uint32_t function = draft_add_function(
			&merging->draft,
			snapshot_describe_function(stack->part->snapshot, frames[i]));

		draft_add_to_range(&merging->draft, SNAPSHOT_FRAMES, &copy, &function);
	}
	return copy;
}

uint64_t merging_weigh_thread_group(const void *row)
{
	return ((const struct thread_group_row *)row)->count;
}

static void add_sum(struct merging *merging, const struct row_group *group,
		    enum snapshot_table table)
{
	struct thread_group_row sum = *(const struct thread_group_row *)group->rows->row;

	sum.label = merging_copy_text(merging, group->rows->part, sum.label);
	sum.forked_in = merging_copy_text(merging, group->rows->part, sum.forked_in);
	if (table == SNAPSHOT_THREAD_STACKS)
		sum.frames = copy_frames(merging, group->rows);
	for (size_t i = 1; i < group->count; i++) {
		const struct thread_group_row *row = group->rows[i].row;

		sum.count += row->count;
		sum.oldest_ns = max_u64(sum.oldest_ns, row->oldest_ns);
		sum.youngest_ns = min_u64(sum.youngest_ns, row->youngest_ns);
		sum.is_estimate |= row->is_estimate;
	}
	draft_add_row(&merging->draft, table, &sum);
}

void merging_add_thread_group(struct merging *merging, const struct row_group *group,
			      size_t place UNUSED)
{
	add_sum(merging, group, SNAPSHOT_THREAD_GROUPS);
}

void merging_add_peak_group(struct merging *merging, const struct row_group *group,
			    size_t place UNUSED)
{
	add_sum(merging, group, SNAPSHOT_PEAK_GROUPS);
}

void merging_add_thread_stack(struct merging *merging, const struct row_group *group,
			      size_t place UNUSED)
{
	add_sum(merging, group, SNAPSHOT_THREAD_STACKS);
}
