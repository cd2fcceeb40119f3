#include "cli/top/pane.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define NAME_LINES 2
#define BRIEF_LINES 2
#define LEAST_TABLE_LINES 4 /* the tabs, the titles and two rows */

static void make_no_rows(UNUSED const struct figures *figures, UNUSED struct buffer *rows)
{
}

static const struct view details_view = {
	.title = "Details",
	.make_rows = make_no_rows,
	.row_size = 1,
	.columns = (const struct column[]){{0}},
};

void pane_destroy(struct pane *pane)
{
	for (int i = 0; i < pane->tab_count; i++)
		table_view_finish(&pane->tables[i]);
	facts_finish(&pane->brief);
	facts_finish(&pane->details);
	free(pane->kept);
	free(pane);
}

static void describe(struct pane *pane, const struct view *view, const struct figures *figures,
		     const void *row)
{
	pane->name = view_name_row(view, figures, row);
	pane->brief.texts.size = pane->details.texts.size = 0;
	view_add_facts(view, figures, row, true, &pane->brief);
	view_add_facts(view, figures, row, false, &pane->details);
}

static bool find_subject(struct pane *pane, const struct figures *whole)
{
	const struct view *view = pane->subject.view;
	struct buffer made = {0};
	size_t left;
	const char *row = view_rows(view, whole, &made, &left);

	for (; left && view_identify(view, whole, row) != pane->identity; left--)
		row += view_row_size(view);
	if (left)
		pane->subject = link_to(view, row);
	buffer_finish(&made);
	return left;
}

static void keep_figures(struct pane *pane)
{
	const struct snapshot *snapshot = pane->figures.snapshot;

	if (!pane->kept && (pane->kept = malloc(snapshot->size)))
		memcpy(pane->kept, snapshot, snapshot->size);
	pane->figures = (struct figures){pane->kept, pane->figures.live};
	if (!pane->kept)
		pane->subject.view = NULL;
}

void pane_load(struct pane *pane, const struct figures *whole)
{
	pane->is_stale = !pane->subject.view ||
			 (pane->figures.snapshot != whole->snapshot && !find_subject(pane, whole));
	if (pane->is_stale && pane->subject.view)
		keep_figures(pane);
	if (!pane->is_stale || !pane->subject.view) {
		free(pane->kept);
		pane->kept = NULL;
		pane->figures = *whole;
	}

	struct figures focused = pane->figures;

	focused.subject_view = pane->subject.view;
	focused.subject = pane->subject.row;
	if (pane->subject.view)
		describe(pane, pane->subject.view, &pane->figures, pane->subject.row);
	for (int i = 0; i < pane->tab_count; i++) {
		if (!pane->subject.view)
			pane->tables[i].view = &details_view;
		table_view_load(&pane->tables[i], &focused);
	}
}

struct pane *pane_create(const struct table_view *table, const struct figures *whole)
{
	const void *row = table_view_row(table, table->selected);
	struct pane *pane = calloc(1, sizeof(*pane));

	if (!pane)
		return NULL;
	pane->figures =
		(struct figures){table->figures.snapshot, whole->live, table->figures.shares};
	pane->subject =
		table->view->follow
			? table->view->follow(&table->figures, row)
			: link_to(table->view->rows_of ? table->view->rows_of : table->view, row);

	const struct view *view = pane->subject.view;

	if (view)
		pane->identity = view_identify(view, &pane->figures, pane->subject.row);
	else
		describe(pane, table->view, &table->figures, row);
	for (; view && pane->tab_count < VIEW_MAX_TABS && view->tabs[pane->tab_count];
	     pane->tab_count++)
		pane->tables[pane->tab_count].view = view->tabs[pane->tab_count];
	pane->tables[pane->tab_count++].view = &details_view;
	pane_load(pane, whole);
	while (!pane_shows_details(pane) && !pane->tables[pane->tab].row_count)
		pane->tab++;
	return pane;
}

void pane_paint_summary(const struct pane *pane, struct line_range *area)
{
	const int height = area->bottom - area->top, bottom = area->bottom - LEAST_TABLE_LINES;
	struct pen pen = pen_on_line(area->top);

	pen_take(&pen, 1);
	area->top +=
		pen_wrap(pen, STYLE_STRONG, pane->name.text, MIN(bottom - area->top, NAME_LINES));
	if (pane_shows_details(pane) || area->top >= bottom)
		return;
	if (!pane->subject.view || !pane->subject.view->has_preview) {
		area->top += facts_paint_brief(
			&pane->brief,
			(struct line_range){area->top, MIN(area->top + BRIEF_LINES, bottom)});
		return;
	}

	const struct line_range room = {area->top, MIN(area->top + height / 2, bottom)};
	const int length = facts_paint(&pane->brief, room, 0);

	area->top = MIN(room.top + length, room.bottom);
}

void pane_paint_details(struct pane *pane, struct line_range area)
{
	const int length = facts_paint(&pane->details, (struct line_range){0}, 0);
	const int height = area.bottom - area.top;

	pane->first_detail_line = MAX(MIN(pane->first_detail_line, length - height), 0);
	facts_paint(&pane->details, area, pane->first_detail_line);
	if (pane->first_detail_line + height < length && height > 1) {
		struct pen pen = pen_on_line(area.bottom - 1);

		pen_align(&pen, STYLE_FAINT, " Down shows more", TEXT_LEFT);
	}
}
