/* The spans added up by category. It takes the place of the spans' view when asked. */
#include "cli/top/view.h"
#include "snapshot/figure.h"
#include "snapshot/grouping.h"

struct category_row {
	struct span_row sum; /* with no count for the time outside any span */
	uint64_t whole_ns, spans_ns;
};

#define FIELD(name) .field = offsetof(struct category_row, sum.name)

static void make_rows(const struct figures *figures, struct buffer *rows)
{
	struct grouping grouping;

	grouping_init(&grouping, figures->snapshot, GROUPING_CATEGORY);
	for (size_t i = 0; i < grouping.count; i++) {
		struct category_row row = {grouping.groups[i].sum, grouping.whole_ns,
					   grouping.sum.self_ns};

		row.sum.category = grouping.groups[i].spans[0]->category;
		buffer_append(rows, &row, sizeof(row));
	}

	struct category_row outside = {.sum.recent_count = FIGURE_NONE,
				       .whole_ns = grouping.whole_ns,
				       .spans_ns = FIGURE_NONE};

	figure_set_clear(&span_figure_set, &outside.sum);
	outside.sum.self_ns = figures->snapshot->outside_spans_ns;
	if (grouping.count)
		buffer_append(rows, &outside, sizeof(outside));
	grouping_finish(&grouping);
}

static struct cell get_name(const struct figures *figures, const void *row)
{
	const struct span_row *sum = &((const struct category_row *)row)->sum;
	const char *name = snapshot_text(figures->snapshot, sum->category);

	if (*name)
		return (struct cell){.text = name};
	return (struct cell){.text = sum->count == FIGURE_NONE ? "(outside any span)"
							       : "(no category)",
			     .style = STYLE_FAINT};
}

static struct cell get_rate(const struct figures *figures, const void *row)
{
	const struct span_row *sum = &((const struct category_row *)row)->sum;

	return (struct cell){.number = figures_rate(figures, sum->recent_count, sum->count)};
}

static struct cell get_hit_rate(UNUSED const struct figures *figures, const void *row)
{
	const struct span_row *sum = &((const struct category_row *)row)->sum;
	uint64_t hits = unless_zero(sum->cache_hits);

	return (struct cell){.number = {hits, sum->cache_hits + sum->count}};
}

static const struct column columns[] = {
	{"CATEGORY", "its name", CELL_TEXT, 0, .get = get_name, .style = STYLE_STRONG,
	 .identity = true},
	{"SELF", "its spans' time as their thread's newest open span", CELL_DURATION, 0,
	 FIELD(self_ns), .first_sort = true},
	{"SHARE%", "of all the rows' time", CELL_SHARE, 1, FIELD(self_ns),
	 .whole_field = offsetof(struct category_row, whole_ns), .style = STYLE_RUN},
	{"SPANS%", "of the time in spans", CELL_SHARE, 4, FIELD(self_ns),
	 .whole_field = offsetof(struct category_row, spans_ns), .style = STYLE_RUN},
	{"RATE", "how many spans end each second", CELL_RATE, 5, .get = get_rate},
	{"COUNT", "how many have ended", CELL_COUNT, 2, FIELD(count)},
	{"OPEN", "started and not yet stopped", CELL_COUNT, 7, FIELD(open)},
	{"HITS", "answers from a cache, which needed no span", CELL_COUNT, 6, FIELD(cache_hits),
	 .rare = true},
	{"HIT%", "of HITS and COUNT together", CELL_SHARE, 3, .get = get_hit_rate},
	{0},
};

const struct view categories_view = {
	.title = "Categories",
	.short_title = "Categ",
	.when_empty = "No spans. C and C++ give one a category with EVTAP_SCOPE_IN(\"category\", "
		      "\"name\").",
	.row_size = sizeof(struct category_row),
	.make_rows = make_rows,
	.columns = columns,
	.tabs = {&category_spans_view},
};
