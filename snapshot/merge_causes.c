/* Joins the slow instances, the stalls and the waits of several snapshots. */
#include <stdlib.h>

#include "snapshot/merging.h"

struct part_instance {
	const struct merge_part *part;
	const struct instance_row *row;
};

static int compare_instances(const void *left, const void *right)
{
	const struct instance_row *a = ((const struct part_instance *)left)->row,
				  *b = ((const struct part_instance *)right)->row;
	int order = (a->roles & INSTANCE_OPEN) - (b->roles & INSTANCE_OPEN);

	return order ? order
		     : (a->duration_ns < b->duration_ns) - (a->duration_ns > b->duration_ns);
}

static struct instance_row copy_instance(struct merging *merging, struct part_instance from)
{
	const struct snapshot *snapshot = from.part->snapshot;
	struct instance_row row = *from.row;
	struct stack_tally gathered = {INSTANCE_STACKS};
	size_t count;

	row.pid = row.pid ? row.pid : snapshot->pid;
	row.start_ns += from.part->shift_ns;
	row.thread_label = merging_copy_text(merging, from.part, row.thread_label);
	row.waker_label = merging_copy_text(merging, from.part, row.waker_label);
	row.subscript_text = merging_copy_text(merging, from.part, row.subscript_text);
	row.cause.span = merging_copy_text(merging, from.part, row.cause.span);
	row.cause.thread_label = merging_copy_text(merging, from.part, row.cause.thread_label);
	row.inner = row.messages = row.attributes = (struct row_range){0};
	for (const struct inner_row *inner =
		     snapshot_range(snapshot, SNAPSHOT_INNER, from.row->inner, &count);
	     count--; inner++) {
		struct inner_row copy = *inner;

		copy.name = merging_copy_text(merging, from.part, inner->name);
		draft_add_to_range(&merging->draft, SNAPSHOT_INNER, &row.inner, &copy);
	}
	for (const struct text_ref *text =
		     snapshot_range(snapshot, SNAPSHOT_MESSAGES, from.row->messages, &count);
	     count--; text++) {
		struct text_ref copy = merging_copy_text(merging, from.part, *text);

		draft_add_to_range(&merging->draft, SNAPSHOT_MESSAGES, &row.messages, &copy);
	}
	for (const struct attribute_row *next =
		     snapshot_range(snapshot, SNAPSHOT_ATTRIBUTES, from.row->attributes, &count);
	     count--; next++)
		draft_add_to_range(
			&merging->draft, SNAPSHOT_ATTRIBUTES, &row.attributes,
			&(struct attribute_row){merging_copy_text(merging, from.part, next->name),
						merging_copy_text(merging, from.part, next->value),
						next->is_number});
	draft_gather_rows(&merging->draft, snapshot, row.stacks, &gathered);
	draft_set_instance_stacks(&merging->draft, &row, &gathered);
	return row;
}

void merging_add_held(struct merging *merging, const struct row_group *group, size_t place UNUSED)
{
	const struct merge_part *part = group->rows->part;
	struct held_row row = *(const struct held_row *)group->rows->row;
	const struct instance_row *instance = held_instance(part->snapshot, &row);

	row.pid = row.pid ? row.pid : part->snapshot->pid;
	row.thread_label = merging_copy_text(merging, part, row.thread_label);
	row.span = merging_copy_text(merging, part, row.span);
	row.outermost = merging_copy_text(merging, part, row.outermost);
	row.start_ns += part->shift_ns;
	row.broken_ns += row.broken_ns ? part->shift_ns : 0;
	row.holder_label = merging_copy_text(merging, part, row.holder_label);
	row.holder_span = merging_copy_text(merging, part, row.holder_span);
	row.instance = (struct row_range){0};
	if (instance) {
		const struct instance_row copy =
			copy_instance(merging, (struct part_instance){part, instance});

		draft_add_to_range(&merging->draft, SNAPSHOT_INSTANCES, &row.instance, &copy);
	}
	draft_add_row(&merging->draft, SNAPSHOT_HELD, &row);
}

/* Only `room` more instances may have the role. Past that, the row loses it. */
static void limit_role(struct instance_row *row, enum instance_role role, size_t *room)
{
	if (row->roles & role && *room)
		--*room;
	else
		row->roles &= ~role;
}

struct row_range merging_add_instances(struct merging *merging, const struct row_group *spans)
{
	size_t slowest = SLOWEST_KEPT, recent = SLOWEST_KEPT, open = 1, count;
	struct row_range range = {0};
	struct buffer all = {0};

	for (size_t i = 0; i < spans->count; i++) {
		const struct merge_part *part = spans->rows[i].part;
		const struct span_row *span = spans->rows[i].row;

		for (const struct instance_row *row = snapshot_range(
			     part->snapshot, SNAPSHOT_INSTANCES, span->instances, &count);
		     count--; row++)
			buffer_append(&all, &(struct part_instance){part, row},
				      sizeof(struct part_instance));
	}
	buffer_sort(&all, sizeof(struct part_instance), compare_instances);
	buffer_for_each (const struct part_instance, next, &all) {
		struct instance_row row = *next->row;

		limit_role(&row, INSTANCE_SLOWEST, &slowest);
		limit_role(&row, INSTANCE_RECENT, &recent);
		limit_role(&row, INSTANCE_OPEN, &open);
		if (!row.roles)
			continue;
		row = copy_instance(merging, (struct part_instance){next->part, &row});
		draft_add_to_range(&merging->draft, SNAPSHOT_INSTANCES, &range, &row);
	}
	merging->draft.failed |= all.failed;
	buffer_finish(&all);
	return range;
}

static int compare_stalls(const void *left, const void *right)
{
	const struct stall_row *a = ((const struct part_row *)left)->row,
			       *b = ((const struct part_row *)right)->row;

	return (a->duration_ns < b->duration_ns) - (a->duration_ns > b->duration_ns);
}

static void add_stall(struct merging *merging, const struct merge_part *part, struct stall_row row)
{
	size_t count;
	const struct instance_row *instance =
		snapshot_range(part->snapshot, SNAPSHOT_INSTANCES, row.instance, &count);

	row.pid = row.pid ? row.pid : part->snapshot->pid;
	row.start_ns += part->shift_ns;
	row.thread_label = merging_copy_text(merging, part, row.thread_label);
	row.span = merging_copy_text(merging, part, row.span);
	row.outermost = merging_copy_text(merging, part, row.outermost);
	row.instance = (struct row_range){0};
	if (count) {
		struct instance_row copy =
			copy_instance(merging, (struct part_instance){part, instance});

		draft_add_to_range(&merging->draft, SNAPSHOT_INSTANCES, &row.instance, &copy);
	}
	draft_add_row(&merging->draft, SNAPSHOT_STALLS, &row);
}

void merging_add_stalls(struct merging *merging)
{
	struct buffer all = {0};

	for (const struct merge_part *part = merging->parts;
	     part < merging->parts + merging->part_count; part++) {
		snapshot_for_each (struct stall_row, row, part->snapshot, SNAPSHOT_STALLS)
			buffer_append(&all, &(struct part_row){part, row}, sizeof(struct part_row));
	}
	buffer_sort(&all, sizeof(struct part_row), compare_stalls);
	all.size = min_u64(all.size, STALLS_KEPT * sizeof(struct part_row));
	buffer_for_each (const struct part_row, next, &all)
		add_stall(merging, next->part, *(const struct stall_row *)next->row);
	merging->draft.failed |= all.failed;
	buffer_finish(&all);
}

int merging_compare_waits(const struct part_row *a, const struct part_row *b)
{
	const struct wait_row *x = a->row, *y = b->row;
	int order = memcmp(&x->in_span, &y->in_span,
			   offsetof(struct wait_row, convoy_threads) -
				   offsetof(struct wait_row, in_span));

	if (!order)
		order = merging_compare_texts(a, x->span, b, y->span);
	if (!order)
		order = merging_compare_texts(a, x->outermost, b, y->outermost);
	return order ? order : merging_compare_texts(a, x->waker, b, y->waker);
}

uint64_t merging_weigh_wait(const void *row)
{
	return ((const struct wait_row *)row)->total_ns;
}

void merging_add_wait(struct merging *merging, const struct row_group *group, size_t place UNUSED)
{
	const struct merge_part *part = group->rows->part;
	struct wait_row sum = *(const struct wait_row *)group->rows->row;

	sum.span = merging_copy_text(merging, part, sum.span);
	sum.outermost = merging_copy_text(merging, part, sum.outermost);
	sum.waker = merging_copy_text(merging, part, sum.waker);
	for (size_t i = 1; i < group->count; i++) {
		const struct wait_row *wait = group->rows[i].row;

		figure_set_merge(&wait_figure_set, &sum, wait);
		if (wait->convoy_ns > sum.convoy_ns) {
			sum.convoy_ns = wait->convoy_ns;
			sum.convoy_threads = wait->convoy_threads;
		}
	}
	draft_add_row(&merging->draft, SNAPSHOT_WAITS, &sum);
}
