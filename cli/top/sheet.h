/* A view with its state: the rows in their order, the filter and the selection. */
#pragma once

#include "cli/top/terminal.h"
#include "cli/top/view.h"

/* What a click gives: one of these, plus a number. */
enum {
	CLICK_TAB = SPECIAL(0x1000),
	CLICK_COLUMN = SPECIAL(0x2000),
	CLICK_LINE = SPECIAL(0x3000),
};

/* Zeroed, with `view` set, it is empty. */
struct sheet {
	const struct view *view;
	struct figures figures;
	const char *rows; /* in the snapshot, or in `made_rows` */
	size_t row_count;
	struct buffer made_rows;

	struct {
		bool filled; /* some row has a figure for it */
		bool shown;  /* in the last frame */
		int width;   /* that its title and cells need */
	} columns[VIEW_MAX_COLUMNS];

	char filter[128];
	bool sort_chosen, inverted;
	int sort_column;
	struct buffer order; /* of struct sheet_entry: the rows that pass the filter */

	/* Once the user has picked a row, the selection follows it. Until then it is the first. */
	bool following;
	uint64_t followed;
	int selected, first_shown, page;
};

struct sheet_entry {
	const void *row;
	struct cell key;
};

void sheet_finish(struct sheet *sheet);

/* The table refers to the figures until the next load. */
void sheet_load(struct sheet *sheet, const struct figures *figures);

/* After a change to `filter`. */
void sheet_arrange(struct sheet *sheet);

/* By the present column, it turns the order round. */
void sheet_sort_by(struct sheet *sheet, int column);
bool sheet_can_sort_by(const struct sheet *sheet, int column);
bool sheet_descends(const struct sheet *sheet);

/* Moving, sorting and clicks. Other keys do nothing. */
void sheet_take_key(struct sheet *sheet, int key);

/* Clears the filter; or if there is none, lets go of the selected row. */
void sheet_reset(struct sheet *sheet);

/* Where an arrow or the like leads in a list, perhaps past its end; -1 for any other key. */
int move_by_key(int key, int place, int page);

static inline int sheet_length(const struct sheet *sheet)
{
	return (int)BUFFER_COUNT(&sheet->order, struct sheet_entry);
}

static inline const void *sheet_row(const struct sheet *sheet, int place)
{
	return BUFFER_ITEMS(&sheet->order, struct sheet_entry)[place].row;
}

void sheet_paint(struct sheet *sheet, struct band band);
