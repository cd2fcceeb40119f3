/* One row in full: its name, its facts, and tabs that list what lies behind it. */
#pragma once

#include "cli/top/table_view.h"

struct pane {
	struct link subject;
	uint64_t identity; /* finds the subject in a newer snapshot */
	/* Its row is no longer listed, or never was, so it keeps the figures that it has. */
	bool is_stale;
	struct figures figures;
	struct snapshot *kept; /* a copy that it owns, while it is stale */

	struct phrase name;
	struct facts brief, details;
	int first_detail_line;

	/* Those of the subject's view, and last an empty one that stands for the details. */
	struct table_view tables[VIEW_MAX_TABS + 1];
	int tab, tab_count;
};

/* For the table's selected row. `whole` is as for pane_load(). NULL if memory runs out. */
struct pane *pane_create(const struct table_view *table, const struct figures *whole);
void pane_destroy(struct pane *pane);

/* As table_view_load(). The figures of the last load must still be there. */
void pane_load(struct pane *pane, const struct figures *whole);

static inline bool pane_shows_details(const struct pane *pane)
{
	return pane->tab == pane->tab_count - 1;
}

/* It takes its lines from the top of the area. */
void pane_paint_summary(const struct pane *pane, struct line_range *area);
void pane_paint_details(struct pane *pane, struct line_range area);
