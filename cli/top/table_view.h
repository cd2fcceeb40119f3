/* A view with its state: the rows in their order, the filter and the selection. */
#pragma once

#include "cli/top/terminal.h"
#include "cli/top/view.h"

/* What a click gives: one of these, plus a number. */
enum {
	CLICK_TAB = SPECIAL(0x1000),
	CLICK_FINDING = SPECIAL(0x1800),
	CLICK_COLUMN = SPECIAL(0x2000),
	CLICK_LINE = SPECIAL(0x3000),
};

/* Zeroed, with `view` set, it is empty. */
struct table_view {
	const struct view *view;
	struct figures figures;
	const char *rows; /* in the snapshot, or in `made_rows` */
	size_t row_count;
	struct buffer made_rows;

	struct column columns[VIEW_MAX_COLUMNS]; /* from the first load on */
	struct {
		bool filled; /* some row has a figure for it */
		bool shown;  /* in the last frame */
		int width;   /* that its title and cells need */
	} layout[VIEW_MAX_COLUMNS];

	char filter[128];
	bool sort_chosen, inverted;
	int sort_column;
	struct buffer order; /* of struct table_view_entry: the rows that pass the filter */

	/* Once the user has picked a row, the selection follows it. Until then it is the first. */
	bool following;
	uint64_t followed;
	int selected, first_shown, page;
};

struct table_view_entry {
	const void *row;
	struct cell key;
};

void table_view_finish(struct table_view *table);

/* The table refers to the figures until the next load. */
void table_view_load(struct table_view *table, const struct figures *figures);

/* After a change to `filter`. */
void table_view_arrange(struct table_view *table);

/* If the table is sorted by that column already, the order is reversed. */
void table_view_sort_by(struct table_view *table, int column);
bool table_view_can_sort_by(const struct table_view *table, int column);
bool table_view_descends(const struct table_view *table);

/* The selection then follows that row. */
void table_view_select(struct table_view *table, int place);

/* Moving, sorting and clicks. Other keys do nothing. */
void table_view_take_key(struct table_view *table, int key);

/* Clears the filter; or if there is none, stops following the selected row. */
void table_view_reset(struct table_view *table);

/* Where an arrow or the like leads in a list, perhaps past its end; -1 for any other key. */
int move_by_key(int key, int place, int page);

static inline int table_view_length(const struct table_view *table)
{
	return (int)BUFFER_COUNT(&table->order, struct table_view_entry);
}

static inline const void *table_view_row(const struct table_view *table, int place)
{
	return BUFFER_ITEMS(&table->order, struct table_view_entry)[place].row;
}

void table_view_paint(struct table_view *table, struct line_range area);
