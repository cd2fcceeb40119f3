/* What lies round a function in the stacks: its callers, its callees and its spans. */
#include "base/map.h"
#include "cli/top/view.h"

#define NO_FUNCTION UINT32_MAX

/* A row is a share_row, whose totals are of the stacks that also have that function. */
struct neighbours {
	const struct snapshot *snapshot;
	uint32_t function;
	const struct stack_row *stack;
	struct buffer *rows;
	struct map places; /* in `rows`, plus 1 */
};

static const struct share_row *subject_of(const struct figures *figures)
{
	return figures->subject;
}

static void count_for(struct neighbours *all, uint32_t function)
{
	size_t place = (uintptr_t)map_get(&all->places, function);

	if (!place) {
		if (!buffer_append(all->rows, &(struct share_row){function},
				   sizeof(struct share_row)))
			return;
		place = BUFFER_COUNT(all->rows, struct share_row);
		map_put(&all->places, function, (void *)place);
	}

	struct share_row *row = BUFFER_ITEMS(all->rows, struct share_row) + place - 1;

	row->total_samples += all->stack->samples;
	row->total_ns += all->stack->cpu_ns;
}

static size_t find_frame(const uint32_t *frames, size_t depth, uint32_t function)
{
	size_t at = 0;

	while (at < depth && frames[at] != function)
		at++;
	return at;
}

static bool is_span(const struct neighbours *all, uint32_t function)
{
	return snapshot_function(all->snapshot, function)->flags & FUNCTION_IS_SPAN;
}

/* In a recursion, the caller is that of the outermost call, and the callee that of the innermost.
 */
static void count_caller(struct neighbours *all, const uint32_t *frames, size_t depth)
{
	size_t at = find_frame(frames, depth, all->function);

	count_for(all, at && !is_span(all, frames[at - 1]) ? frames[at - 1] : NO_FUNCTION);
}

static void count_callee(struct neighbours *all, const uint32_t *frames, size_t depth)
{
	size_t at = depth;

	while (frames[at - 1] != all->function)
		at--;
	count_for(all, at < depth ? frames[at] : NO_FUNCTION);
}

static void count_spans(struct neighbours *all, const uint32_t *frames, size_t depth)
{
	if (!is_span(all, *frames))
		count_for(all, NO_FUNCTION);
	for (size_t i = 0; i < depth && is_span(all, frames[i]); i++) {
		if (find_frame(frames, i, frames[i]) == i)
			count_for(all, frames[i]);
	}
}

static void make_rows(const struct figures *figures, struct buffer *rows,
		      void (*count)(struct neighbours *all, const uint32_t *frames, size_t depth))
{
	const struct snapshot *snapshot = figures->snapshot;
	struct neighbours all = {snapshot, subject_of(figures)->function, .rows = rows};
	size_t left, depth;

	for (all.stack = snapshot_range(snapshot, SNAPSHOT_STACKS, snapshot->stacks, &left); left--;
	     all.stack++) {
		const uint32_t *frames =
			snapshot_range(snapshot, SNAPSHOT_FRAMES, all.stack->frames, &depth);

		if (find_frame(frames, depth, all.function) < depth)
			count(&all, frames, depth);
	}
	map_finish(&all.places);
}

static void make_callers(const struct figures *figures, struct buffer *rows)
{
	make_rows(figures, rows, count_caller);
}

static void make_callees(const struct figures *figures, struct buffer *rows)
{
	make_rows(figures, rows, count_callee);
}

static void make_spans(const struct figures *figures, struct buffer *rows)
{
	make_rows(figures, rows, count_spans);
}

static struct cell name_or(const struct figures *figures, const void *row, const char *none)
{
	return ((const struct share_row *)row)->function == NO_FUNCTION
		       ? (struct cell){.text = none, .style = STYLE_FAINT}
		       : function_name_cell(figures, row);
}

static struct cell get_caller(const struct figures *figures, const void *row)
{
	return name_or(figures, row, "(none on the stack)");
}

static struct cell get_callee(const struct figures *figures, const void *row)
{
	return name_or(figures, row, "(its own code)");
}

static struct cell get_span(const struct figures *figures, const void *row)
{
	return name_or(figures, row, "(no span)");
}

static struct cell get_share(const struct figures *figures, const void *row)
{
	return (struct cell){.number = {((const struct share_row *)row)->total_ns,
					subject_of(figures)->total_ns}};
}

static struct link follow(const struct figures *figures, const void *row)
{
	const uint32_t index = ((const struct share_row *)row)->function;

	if (index == NO_FUNCTION)
		return (struct link){0};

	const struct function_row *function = snapshot_function(figures->snapshot, index);

	return function->flags & FUNCTION_IS_SPAN ? link_to_span(figures, function->name)
						  : link_to_function(figures, index);
}

#define FIELD(name) .field = offsetof(struct share_row, name)
#define NEIGHBOURS_VIEW(title, make, heading, help, get_name)                                      \
	{                                                                                          \
		title, .when_empty = "No stack is kept.", .make_rows = (make), .follow = follow,   \
		       .row_size = sizeof(struct share_row), .columns = (const struct column[])    \
		{                                                                                  \
			{heading,           help,                                                  \
			 CELL_TEXT,         0,                                                     \
			 .get = (get_name), .least_width = FUNCTION_NAME_WIDTH,                    \
			 .identity = true},                                                        \
				{"SHARE%",          "of the function's total time",                \
				 CELL_SHARE,        0,                                             \
				 .get = get_share,  .style = STYLE_RUN,                            \
				 .first_sort = true},                                              \
				{"TIME", "that CPU time", CELL_DURATION, 2, FIELD(total_ns)},      \
				{"SAMPLES", "how many", CELL_COUNT, 1, FIELD(total_samples)}, {0}, \
		}                                                                                  \
	}

const struct view callers_view = NEIGHBOURS_VIEW("Callers", make_callers, "CALLER",
						 "the function that it returns to", get_caller);
const struct view function_spans_view = NEIGHBOURS_VIEW(
	"Spans", make_spans, "SPAN", "that it ran in, with the spans inside that", get_span);
const struct view callees_view = NEIGHBOURS_VIEW("Callees", make_callees, "CALLEE",
						 "a function that returns to it", get_callee);
