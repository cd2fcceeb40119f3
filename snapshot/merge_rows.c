/* Joins the rows of several snapshots. Each table has a line in `rules`. */
#include <stdlib.h>

#include "base/decimal.h"
#include "snapshot/merging.h"

struct table_rule {
	enum snapshot_table table;
	/* Rows that compare equal are a group. With none, each row is its own. */
	int (*compare)(const struct part_row *a, const struct part_row *b);
	/* The heaviest group comes first. With none, groups keep the order of the parts. */
	uint64_t (*weigh)(const void *row);
	void (*add)(struct merging *merging, const struct row_group *group, size_t place);
};

int merging_compare_texts(const struct part_row *a, struct text_ref a_text,
			  const struct part_row *b, struct text_ref b_text)
{
	return strcmp(snapshot_text(a->part->snapshot, a_text),
		      snapshot_text(b->part->snapshot, b_text));
}

/* For rows that begin with their name. */
static int compare_names(const struct part_row *a, const struct part_row *b)
{
	const struct text_ref *a_name = a->row, *b_name = b->row;

	return merging_compare_texts(a, *a_name, b, *b_name);
}

static int compare_spans(const struct part_row *a, const struct part_row *b)
{
	const struct span_row *a_span = a->row, *b_span = b->row;
	int order = compare_names(a, b);

	return order ? order : merging_compare_texts(a, a_span->category, b, b_span->category);
}

static uint64_t weigh_span(const void *row)
{
	return ((const struct span_row *)row)->total_ns;
}

static void add_span(struct merging *merging, const struct row_group *group, size_t place)
{
	struct draft *draft = &merging->draft;
	const struct span_row *first = group->rows->row;
	struct span_row sum = {
		.name = merging_copy_text(merging, group->rows->part, first->name),
		.category = merging_copy_text(merging, group->rows->part, first->category),
		.strip = place < ROWS_WITH_STRIPS ? draft_add_strip(draft) : (struct strip_ref){0},
	};
	struct histogram durations = {0};

	figure_set_clear(&span_figure_set, &sum);
	for (size_t i = 0; i < group->count; i++) {
		const struct merge_part *part = group->rows[i].part;
		const struct span_row *span = group->rows[i].row;

		if (!sum.file.at) {
			sum.file = merging_copy_text(merging, part, span->file);
			sum.line = span->line;
		}
		if (!sum.last_error.at)
			sum.last_error = merging_copy_text(merging, part, span->last_error);
		figure_set_merge(&span_figure_set, &sum, span);
		sum.folded = max_u64(sum.folded, span->folded);
		sum.recent_count += merging_recent(merging, part, span->recent_count);
		merging_add_bins(merging, &durations, part, span->duration_bins);
		merging_add_strip(merging, sum.strip.number ? sum.strip : draft->head.rest_strip,
				  part, span->strip, STRIP_PROCESS_SHARE);
	}
	draft_add_durations(draft, &sum, &durations);
	histogram_finish(&durations);
	sum.instances = merging_add_instances(merging, group);
	draft_add_row(draft, SNAPSHOT_SPANS, &sum);
}

static uint64_t weigh_thread(const void *row)
{
	const struct thread_row *thread = row;

	if (thread->folded)
		return 0;
	return 1 + (thread->run_ns != FIGURE_NONE ? thread->run_ns : thread->span_ns);
}

/* The folded row is the last, once there is one. */
static struct thread_row *folded_thread(struct draft *draft)
{
	struct buffer *table = &draft->tables[SNAPSHOT_THREADS];
	size_t count = BUFFER_COUNT(table, struct thread_row);

	if (count && BUFFER_ITEMS(table, struct thread_row)[count - 1].folded)
		return BUFFER_ITEMS(table, struct thread_row) + count - 1;

	struct thread_row folded = {
		.native = 1,
		.state = THREAD_UNKNOWN,
		.strip = draft_add_strip(draft),
		.run_ns = FIGURE_NONE,
		.span_ns = FIGURE_NONE,
		.born_ns = draft->head.start_ns,
		.finished_ns = draft->head.end_ns,
	};

	return buffer_append(table, &folded, sizeof(folded));
}

static void add_thread(struct merging *merging, const struct row_group *group, size_t place)
{
	const struct merge_part *part = group->rows->part;
	const struct thread_row *from = group->rows->row;

	if (from->folded || place >= ROWS_WITH_STRIPS) {
		struct thread_row *folded = folded_thread(&merging->draft);

		if (!folded)
			return;
		folded->native &= from->native;
		folded->folded += max_u64(from->folded, 1);
		figure_set_merge(&thread_figure_set, folded, from);
		merging_add_strip(merging, folded->strip, part, from->strip, STRIP_SHARE);
		return;
	}

	struct thread_row thread = *from;

	thread.pid = from->pid ? from->pid : part->snapshot->pid;
	thread.label = merging_copy_text(merging, part, from->label);
	thread.strip = draft_add_strip(&merging->draft);
	thread.born_ns += part->shift_ns;
	thread.finished_ns += part->shift_ns;
	merging_add_strip(merging, thread.strip, part, from->strip, STRIP_SHARE);
	draft_add_row(&merging->draft, SNAPSHOT_THREADS, &thread);
}

static void add_cap(struct merging *merging, const struct row_group *group, size_t place)
{
	const struct merge_part *part = group->rows->part;
	const struct cap_row *from = group->rows->row;
	struct cap_row cap = *from;

	cap.pid = from->pid ? from->pid : part->snapshot->pid;
	cap.strip =
		place < ROWS_WITH_STRIPS ? draft_add_strip(&merging->draft) : (struct strip_ref){0};
	merging_add_strip(merging, cap.strip, part, from->strip, STRIP_SHARE);
	draft_add_row(&merging->draft, SNAPSHOT_CAPS, &cap);
}

static void add_counter(struct merging *merging, const struct row_group *group, size_t place)
{
	const struct counter_row *first = group->rows->row;
	struct counter_row sum = {
		.name = merging_copy_text(merging, group->rows->part, first->name)};

	if (place < ROWS_WITH_STRIPS)
		sum.strip = draft_add_levels(&merging->draft);
	for (size_t i = 0; i < group->count; i++)
		sum.places = max_u64(sum.places,
				     ((const struct counter_row *)group->rows[i].row)->places);
	for (size_t i = 0; i < group->count; i++) {
		const struct counter_row *counter = group->rows[i].row;

		figure_set_merge(&counter_figure_set, &sum, counter);
		level_add(&sum.last,
			  decimal_digits((struct decimal){counter->last, counter->places},
					 sum.places));
		level_add(&sum.min, decimal_digits((struct decimal){counter->min, counter->places},
						   sum.places));
		level_add(&sum.max, decimal_digits((struct decimal){counter->max, counter->places},
						   sum.places));
		if (counter->places != sum.places)
			sum.strip = (struct strip_ref){0}; /* the strips are in different units */
		merging_add_levels(merging, sum.strip, group->rows[i].part, counter->strip);
	}
	draft_add_row(&merging->draft, SNAPSHOT_COUNTERS, &sum);
}

static void add_mark(struct merging *merging, const struct row_group *group, size_t place)
{
	const struct mark_row *first = group->rows->row;
	struct mark_row sum = {.name = merging_copy_text(merging, group->rows->part, first->name)};

	if (place < ROWS_WITH_STRIPS)
		sum.strip = draft_add_strip(&merging->draft);
	for (size_t i = 0; i < group->count; i++) {
		struct mark_row mark = *(const struct mark_row *)group->rows[i].row;

		mark.last_ns += group->rows[i].part->shift_ns;
		figure_set_merge(&mark_figure_set, &sum, &mark);
		merging_add_counts(merging, sum.strip, group->rows[i].part, mark.strip);
	}
	draft_add_row(&merging->draft, SNAPSHOT_MARKS, &sum);
}

static void add_notice(struct merging *merging, const struct row_group *group, size_t place UNUSED)
{
	struct notice_row notice = *(const struct notice_row *)group->rows->row;

	if (notice.scope == NOTICE_OF_ALL && group->count < merging->part_count)
		return;
	notice.text = merging_copy_text(merging, group->rows->part, notice.text);
	draft_add_row(&merging->draft, SNAPSHOT_NOTICES, &notice);
}

static const struct table_rule rules[] = {
	{SNAPSHOT_SPANS, compare_spans, weigh_span, add_span},
	{SNAPSHOT_THREADS, NULL, weigh_thread, add_thread},
	{SNAPSHOT_THREAD_GROUPS, merging_compare_thread_groups, merging_weigh_thread_group,
	 merging_add_thread_group},
	{SNAPSHOT_PEAK_GROUPS, merging_compare_thread_groups, merging_weigh_thread_group,
	 merging_add_peak_group},
	{SNAPSHOT_THREAD_STACKS, merging_compare_thread_stacks, merging_weigh_thread_group,
	 merging_add_thread_stack},
	{SNAPSHOT_HELD, NULL, NULL, merging_add_held},
	{SNAPSHOT_CAPS, NULL, NULL, add_cap},
	{SNAPSHOT_COUNTERS, compare_names, NULL, add_counter},
	{SNAPSHOT_MARKS, compare_names, NULL, add_mark},
	{SNAPSHOT_WAITS, merging_compare_waits, merging_weigh_wait, merging_add_wait},
	{SNAPSHOT_NOTICES, compare_names, NULL, add_notice},
};

static int compare_places(const struct part_row *a, const struct part_row *b)
{
	if (a->part != b->part)
		return a->part < b->part ? -1 : 1;
	return (a->row > b->row) - (a->row < b->row);
}

static int order_rows(const void *a, const void *b, void *rule)
{
	int order = ((const struct table_rule *)rule)->compare(a, b);

	return order ? order : compare_places(a, b);
}

static int order_groups(const void *left, const void *right)
{
	const struct row_group *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return compare_places(a->rows, b->rows);
}

static void add_groups(struct merging *merging, struct table_rule rule, struct part_row *rows,
		       size_t row_count)
{
	struct row_group *groups = calloc(row_count, sizeof(*groups));
	size_t count = 0;

	if (!groups) {
		merging->draft.failed = true;
		return;
	}
	if (rule.compare)
		qsort_r(rows, row_count, sizeof(*rows), order_rows, &rule);
	for (size_t i = 0; i < row_count; i++) {
		if (!i || !rule.compare || rule.compare(&rows[i - 1], &rows[i]))
			groups[count++].rows = &rows[i];
		groups[count - 1].count++;
		groups[count - 1].weight += rule.weigh ? rule.weigh(rows[i].row) : 0;
	}
	qsort(groups, count, sizeof(*groups), order_groups);
	for (size_t i = 0; i < count; i++)
		rule.add(merging, &groups[i], i);
	free(groups);
}

static void add_table(struct merging *merging, struct table_rule rule)
{
	struct buffer rows = {0};

	for (size_t i = 0; i < merging->part_count; i++) {
		const struct merge_part *part = &merging->parts[i];
		const char *first = snapshot_rows(part->snapshot, rule.table);

		for (size_t j = 0; j < snapshot_count(part->snapshot, rule.table); j++) {
			struct part_row row = {part, first + j * snapshot_row_size(rule.table)};

			buffer_append(&rows, &row, sizeof(row));
		}
	}
	merging->draft.failed |= rows.failed;
	if (rows.size)
		add_groups(merging, rule, BUFFER_ITEMS(&rows, struct part_row),
			   BUFFER_COUNT(&rows, struct part_row));
	buffer_finish(&rows);
}

void merging_add_rows(struct merging *merging)
{
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		add_table(merging, rules[i]);
}
