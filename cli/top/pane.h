/* One span in full, with its slowest instances and its waits; or one function, with its callers. */
#pragma once

#include "cli/top/table_view.h"

#define PANE_TABS 4

/* Zeroed, it is closed. */
struct pane {
	char *name, *category; /* of the span; any category will do if that is NULL */
	bool is_function;      /* then `name` is a function's */
	int tab, tab_count;
	struct table_view tables[PANE_TABS];
};

static inline bool pane_is_open(const struct pane *pane)
{
	return pane->name;
}

/* Whether the table's selected row names a span or a function. pane_open() shows it. */
bool pane_can_open(const struct table_view *table);
void pane_open(struct pane *pane, const struct table_view *table);
void pane_close(struct pane *pane);

/* As table_view_load(). It closes if its subject has gone. */
void pane_load(struct pane *pane, const struct figures *figures);

/* Each takes its lines from the area, and leaves the rest for the table. */
void pane_paint_summary(const struct pane *pane, struct line_range *area);
void pane_paint_details(const struct pane *pane, struct line_range *area);
