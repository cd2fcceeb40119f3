/* The sampled functions of the process, or of the span or instance that is figures->subject. */
#include "cli/top/view.h"

#define FIELD(name) .field = offsetof(struct share_row, name)

static struct function_shares shares_of(const struct figures *figures)
{
	const struct span_row *span = figures_subject(figures, &spans_view);
	const struct instance_row *instance = figures_subject(figures, &slowest_view);

	return span       ? span->functions
	       : instance ? instance->functions
			  : figures->snapshot->functions;
}

static void make_rows(const struct figures *figures, struct buffer *rows)
{
	size_t count;
	const struct share_row *all =
		snapshot_range(figures->snapshot, SNAPSHOT_SHARES, shares_of(figures).rows, &count);

	if (count)
		buffer_append(rows, all, count * sizeof(*all));
}

static const struct share_row *find_share(const struct snapshot *snapshot,
					  struct function_shares shares, uint32_t function)
{
	size_t count;
	const struct share_row *row =
		snapshot_range(snapshot, SNAPSHOT_SHARES, shares.rows, &count);

	for (; count--; row++) {
		if (row->function == function)
			return row;
	}
	return NULL;
}

struct link link_to_function(const struct figures *figures, uint32_t function)
{
	const struct snapshot *snapshot = figures->snapshot;
	const struct share_row *row = find_share(snapshot, snapshot->functions, function);

	return row ? link_to(&functions_view, row) : (struct link){0};
}

static struct link follow(const struct figures *figures, const void *row)
{
	return link_to_function(figures, ((const struct share_row *)row)->function);
}

static bool has_instance(const struct figures *figures, const struct named_instance *row)
{
	return find_share(figures->snapshot, row->instance.functions,
			  ((const struct share_row *)figures->subject)->function);
}

static struct phrase name_row(const struct figures *figures, const void *row)
{
	return phrase("%s%s", function_name_cell(figures, row).text,
		      figures->subject ? "" : ", in the whole process");
}

static void add_facts(const struct figures *figures, const void *row, struct facts *facts)
{
	const struct snapshot *snapshot = figures->snapshot;
	const struct function_row *function =
		snapshot_function(snapshot, ((const struct share_row *)row)->function);

	facts_add(facts, "line", function->line ? units_format("%u", function->line).text : "");
	facts_add(facts, "object", snapshot_text(snapshot, function->object));
	facts_add(facts, "all samples", units_exact(shares_of(figures).samples).text);
}

struct cell function_name_cell(const struct figures *figures, const void *row)
{
	const struct function_row *function =
		snapshot_function(figures->snapshot, ((const struct share_row *)row)->function);

	return (struct cell){.text = snapshot_text(figures->snapshot, function->name),
			     .style = function->flags & FUNCTION_IS_NOTE ? STYLE_GC : STYLE_STRONG};
}

static struct cell get_self(const struct figures *figures, const void *row)
{
	return (struct cell){
		.number = {((const struct share_row *)row)->self_ns, shares_of(figures).cpu_ns}};
}

static struct cell get_total(const struct figures *figures, const void *row)
{
	return (struct cell){
		.number = {((const struct share_row *)row)->total_ns, shares_of(figures).cpu_ns}};
}

static struct cell get_file(const struct figures *figures, const void *row)
{
	const struct function_row *function =
		snapshot_function(figures->snapshot, ((const struct share_row *)row)->function);

	return (struct cell){.text = snapshot_text(figures->snapshot, function->file)};
}

static const struct column columns[] = {
	{"FUNCTION", "its name; a note is in brackets", CELL_TEXT, 0, .get = function_name_cell,
	 .least_width = FUNCTION_NAME_WIDTH, .identity = true},
	{"SELF%", "of the sampled CPU time, in its own code", CELL_SHARE, 0, .get = get_self,
	 .style = STYLE_RUN, .first_sort = true},
	{"TOTAL%", "the same, with all that it calls", CELL_SHARE, 1, .get = get_total,
	 .style = STYLE_RUN},
	{"SELF", "CPU time in its own code", CELL_DURATION, 3, FIELD(self_ns)},
	{"TOTAL", "the same, with all that it calls", CELL_DURATION, 4, FIELD(total_ns)},
	{"SAMPLES", "how many were in its own code", CELL_COUNT, 2, FIELD(self_samples)},
	{"FILE", "its source file", CELL_TEXT, 5, .get = get_file},
	{0},
};

const struct view functions_view = {
	.title = "Functions",
	.short_title = "Funcs",
	.when_empty = "No stack samples.",
	.make_rows = make_rows,
	.row_size = sizeof(struct share_row),
	.columns = columns,
	.follow = follow,
	.name_row = name_row,
	.add_facts = add_facts,
	.tabs = {&callers_view, &function_spans_view, &callees_view, &slowest_view},
	.has_instance = has_instance,
};
