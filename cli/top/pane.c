#include "cli/top/pane.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "report/text/describe_causes.h"
#include "report/text/functions.h"

#define TERM_WIDTH 14
#define DETAIL_LINES 6
#define DETAIL_FUNCTIONS 3
#define LEAST_TABLE_VIEW_LINES 4
#define FULL_TABLE_VIEW_LINES (SLOWEST_KEPT + 2) /* with the heading and the open one */

void pane_close(struct pane *pane)
{
	for (int i = 0; i < PANE_TABS; i++)
		table_view_finish(&pane->tables[i]);
	free(pane->name);
	free(pane->category);
	*pane = (struct pane){0};
}

static const struct span_row *find_span(const struct pane *pane, const struct snapshot *snapshot)
{
	const struct span_row *spans = snapshot_rows(snapshot, SNAPSHOT_SPANS);

	for (size_t i = 0; pane->name && i < snapshot_count(snapshot, SNAPSHOT_SPANS); i++) {
		if (!strcmp(snapshot_text(snapshot, spans[i].name), pane->name) &&
		    (!pane->category ||
		     !strcmp(snapshot_text(snapshot, spans[i].category), pane->category)))
			return &spans[i];
	}
	return NULL;
}

static const char *name_of(const struct snapshot *snapshot, const struct share_row *row)
{
	return snapshot_text(snapshot, snapshot_function(snapshot, row->function)->name);
}

static const struct share_row *find_function(const struct pane *pane,
					     const struct snapshot *snapshot)
{
	size_t count;
	const struct share_row *rows =
		snapshot_range(snapshot, SNAPSHOT_SHARES, snapshot->functions.rows, &count);

	for (size_t i = 0; pane->name && i < count; i++) {
		if (!strcmp(name_of(snapshot, &rows[i]), pane->name))
			return &rows[i];
	}
	return NULL;
}

/* A table's sort column and filter are those of its view, so another view starts afresh. */
static void add_tab(struct pane *pane, const struct view *view)
{
	struct table_view *table = &pane->tables[pane->tab_count++];

	if (table->view == view)
		return;
	table_view_finish(table);
	*table = (struct table_view){view};
}

void pane_load(struct pane *pane, const struct figures *figures)
{
	struct figures focused = *figures;

	pane->tab_count = 0;
	if (pane->is_function && (focused.function = find_function(pane, figures->snapshot))) {
		add_tab(pane, &callers_view);
		add_tab(pane, &function_spans_view);
		add_tab(pane, &callees_view);
	} else if (!pane->is_function && (focused.span = find_span(pane, figures->snapshot))) {
		add_tab(pane, &slowest_view);
		if (figures->live)
			add_tab(pane, &recent_view);
		add_tab(pane, &waits_view);
		if (focused.span->functions.samples)
			add_tab(pane, &functions_view);
	} else {
		pane_close(pane);
		return;
	}
	pane->tab %= pane->tab_count;
	for (int i = 0; i < pane->tab_count; i++)
		table_view_load(&pane->tables[i], &focused);
}

bool pane_can_open(const struct table_view *table)
{
	if (!table_view_length(table))
		return false;
	if (table->view == &waits_view)
		return ((const struct wait_row *)table_view_row(table, table->selected))->in_span;
	return table->view == &spans_view || table->view == &functions_view;
}

void pane_open(struct pane *pane, const struct table_view *table)
{
	const struct snapshot *snapshot = table->figures.snapshot;

	if (table->view == &spans_view) {
		const struct span_row *span = table_view_row(table, table->selected);

		pane->name = strdup(snapshot_text(snapshot, span->name));
		pane->category = strdup(snapshot_text(snapshot, span->category));
	} else if (table->view == &functions_view) {
		pane->name = strdup(name_of(snapshot, table_view_row(table, table->selected)));
		pane->is_function = true;
	} else {
		const struct wait_row *wait = table_view_row(table, table->selected);

		pane->name = strdup(snapshot_text(snapshot, wait->span));
	}
	pane_load(pane, &table->figures);
}

static void put_figure(struct pen *pen, const char *label, struct units figure)
{
	pen_put(pen, STYLE_LABEL, "  %s ", label);
	pen_put(pen, STYLE_PLAIN, "%s", figure.text);
}

static void paint_function(const struct figures *figures, struct line_range *area)
{
	const struct share_row *row = figures->function;
	const uint64_t all_ns = figures->snapshot->functions.cpu_ns;
	struct pen pen = pen_on_line(area->top);

	pen_take(&pen, 1);
	area->top += pen_wrap(pen, STYLE_STRONG, name_of(figures->snapshot, row), 2);
	pen = pen_on_line(area->top++);
	put_figure(&pen, "self", units_percent(row->self_ns, all_ns));
	put_figure(&pen, "total", units_percent(row->total_ns, all_ns));
	put_figure(&pen, "time", units_duration(row->total_ns));
	put_figure(&pen, "samples", units_exact(row->total_samples));
	pen_put(&pen, STYLE_PLAIN, " of %s",
		units_exact(figures->snapshot->functions.samples).text);
}

void pane_paint_summary(const struct pane *pane, struct line_range *area)
{
	const struct figures *figures = &pane->tables[0].figures;
	const struct span_row *span = figures->span;

	if (area->bottom - area->top <= LEAST_TABLE_VIEW_LINES)
		return;
	if (pane->is_function) {
		paint_function(figures, area);
		return;
	}

	struct pen pen = pen_on_line(area->top++);

	pen_put(&pen, STYLE_STRONG, " %s", describe_span(figures->snapshot, span).text);
	put_figure(&pen, "count", units_count(span->count));
	put_figure(&pen, "p50", units_duration(span->p50_ns));
	put_figure(&pen, "p99", units_duration(span->p99_ns));
	put_figure(&pen, "max", units_duration(span->max_ns));
	put_figure(&pen, "open", units_count(span->open));
}

static void put_detail(struct line_range *area, const char *term, struct phrase text)
{
	if (!*text.text || area->top >= area->bottom)
		return;

	struct pen pen = pen_on_line(area->top);

	pen_put(&pen, STYLE_LABEL, " %-*s", TERM_WIDTH, term);
	area->top += pen_wrap(pen, STYLE_PLAIN, text.text, MIN(area->bottom - area->top, 3));
}

static void paint_instance(const struct figures *figures, const struct instance_row *row,
			   struct line_range area)
{
	const struct snapshot *snapshot = figures->snapshot;
	struct pen heading = pen_on_line(area.top++);

	pen_put(&heading, STYLE_HEADING, " %s", describe_span(snapshot, figures->span).text);
	if (row->subscript_form != SUBSCRIPT_NONE)
		pen_put(&heading, STYLE_HEADING, " %s",
			snapshot_text(snapshot, row->subscript_text));
	if (snapshot->unix_ns_at_zero == FIGURE_NONE)
		pen_put(&heading, STYLE_HEADING, ", from %s",
			describe_moment(snapshot, row->start_ns).text);
	else
		pen_put(&heading, STYLE_HEADING, ", from %s UTC",
			units_utc(snapshot->unix_ns_at_zero + row->start_ns, 3).text);
	pen_put(&heading, STYLE_HEADING, ", %s %s",
		row->roles & INSTANCE_OPEN ? "open for" : "took",
		units_duration(row->duration_ns).text);
	if (row->has_failed)
		pen_put(&heading, STYLE_HEADING, ", failed");
	pen_fill(&heading, STYLE_HEADING);

	put_detail(&area, "Outcome", describe_outcome(row, true));
	put_detail(&area, describe_many(row->functions.samples, "sample").text,
		   describe_functions(snapshot, row->functions, DETAIL_FUNCTIONS));
	put_detail(&area, "Attributes", describe_attributes(snapshot, row));
	put_detail(&area, "Messages", describe_plain_messages(snapshot, row));
	put_detail(&area, "Spans inside", describe_inner(snapshot, row));
	put_detail(&area, "Longest wait", describe_longest_wait(snapshot, row));
	put_detail(&area, "Waited for", describe_cause(snapshot, row));
	put_detail(&area, "Thread", describe_owner(snapshot, row));
	put_detail(&area, "Time", describe_split(row));
}

void pane_paint_details(const struct pane *pane, struct line_range *area)
{
	const struct table_view *table = &pane->tables[pane->tab];
	int top = MIN(area->top + FULL_TABLE_VIEW_LINES + 1, area->bottom - DETAIL_LINES);

	if ((table->view != &slowest_view && table->view != &recent_view) ||
	    !table_view_length(table) || top < area->top + LEAST_TABLE_VIEW_LINES)
		return;
	paint_instance(&table->figures, table_view_row(table, table->selected),
		       (struct line_range){top, area->bottom});
	area->bottom = top;
}
