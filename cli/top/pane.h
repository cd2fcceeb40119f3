/* One span in full: its slowest instances, each one's details, and its waits. */
#pragma once

#include "cli/top/sheet.h"

#define PANE_TABS 3

/* Zeroed, it is shut. */
struct pane {
	char *name, *category; /* of the span; any category will do if that is NULL */
	int tab, tab_count;
	struct sheet sheets[PANE_TABS];
};

static inline bool pane_is_open(const struct pane *pane)
{
	return pane->name;
}

/* Whether the sheet's selected row names a span, which the second opens. */
bool pane_can_open(const struct sheet *sheet);
void pane_open(struct pane *pane, const struct sheet *sheet);
void pane_shut(struct pane *pane);

/* As sheet_load(). It shuts if the span has gone. */
void pane_load(struct pane *pane, const struct figures *figures);

/* Each takes its lines from the band, and leaves the rest for the sheet. */
void pane_paint_summary(const struct pane *pane, struct band *band);
void pane_paint_details(const struct pane *pane, struct band *band);
