#include "cli/top/view.h"

#define FIELD(name) .field = offsetof(struct span_row, name)

static void make_rows(const struct figures *figures, struct buffer *rows)
{
	const struct span_row *category = figures->subject;

	snapshot_for_each (struct span_row, span, figures->snapshot, SNAPSHOT_SPANS) {
		if (category->count != FIGURE_NONE &&
		    same_text(figures->snapshot, span->category, category->category))
			buffer_append(rows, span, sizeof(*span));
	}
}

struct link link_to_span(const struct figures *figures, struct text_ref name)
{
	snapshot_for_each (struct span_row, span, figures->snapshot, SNAPSHOT_SPANS) {
		if (name.at && same_text(figures->snapshot, span->name, name))
			return link_to(&spans_view, span);
	}
	return (struct link){0};
}

static bool has_instance(const struct figures *figures, const struct named_instance *row)
{
	const struct span_row *span = figures->subject;

	return row->span.at == span->name.at && row->category.at == span->category.at;
}

static void add_facts(const struct figures *figures, const void *row, struct facts *facts)
{
	const struct span_row *span = row;
	const char *file = snapshot_text(figures->snapshot, span->file);

	facts_add(facts, "source", *file ? phrase("%s:%u", file, span->line).text : "");
	facts_add(facts, "last error", snapshot_text(figures->snapshot, span->last_error));
}

static struct cell get_rate(const struct figures *figures, const void *row)
{
	const struct span_row *span = row;

	return (struct cell){.number = figures_rate(figures, span->recent_count, span->count)};
}

static const struct column columns[] = {
	{"SPAN", "its name", CELL_TEXT, 0, FIELD(name), .style = STYLE_STRONG, .identity = true},
	{"CATEGORY", "its category", CELL_TEXT, 8, FIELD(category), .identity = true},
	{"RATE", "how many end each second", CELL_RATE, 2, .get = get_rate},
	{.set = &span_figure_set},
	{"strip", "the share of time with at least one open", CELL_STRIP, 5, FIELD(strip),
	 .style = STYLE_RUN},
	{0},
};

const struct view spans_view = {
	.title = "Spans",
	.when_empty = "No requests or spans so far. Haskell marks a span with traceEventIO \"START "
		      "name\" and \"STOP name\"; C and C++ with EVTAP_SCOPE(\"name\").",
	.table = SNAPSHOT_SPANS,
	.columns = columns,
	.add_facts = add_facts,
	.tabs = {&slowest_view, &recent_view, &waits_view, &functions_view},
	.has_instance = has_instance,
};

/* Its subject starts with the sum of a category's spans. */
const struct view category_spans_view = {
	.title = "Spans",
	.when_empty = "It has no spans.",
	.make_rows = make_rows,
	.row_size = sizeof(struct span_row),
	.columns = columns,
	.rows_of = &spans_view,
};
