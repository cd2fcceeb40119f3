/* The line of tabs above a table. */
#pragma once

#include "cli/top/table_view.h"

struct tabs {
	struct table_view *tables;
	int count;
	int *chosen;
	const char *keys; /* one for each table; or NULL, to number those that show */
	bool last_stays;  /* the last one shows although it has no rows */
};

/* A tab shows while it has rows, and while it is the chosen one. */
bool tabs_shows(const struct tabs *tabs, int tab);

/* The tab that has this key, whether it shows or not; or -1. */
int tabs_find_key(const struct tabs *tabs, int key);

/* Chooses the next that shows, to the right with 1 or to the left with -1. */
void tabs_step(const struct tabs *tabs, int step);

void tabs_paint(const struct tabs *tabs, struct pen line);
