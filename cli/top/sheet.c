#include "cli/top/sheet.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/map.h"

void sheet_finish(struct sheet *sheet)
{
	buffer_finish(&sheet->made_rows);
	buffer_finish(&sheet->order);
}

static const void *source_row(const struct sheet *sheet, size_t index)
{
	const struct view *view = sheet->view;

	return sheet->rows +
	       index * (view->make_rows ? view->row_size : snapshot_row_size(view->table));
}

static void measure_column(struct sheet *sheet, int index)
{
	const struct column *column = &sheet->view->columns[index];
	int fixed_width = column_fixed_width(column);
	int width = MAX(MAX(fixed_width, column->least_width), (int)strlen(column->title));
	bool filled = false;

	for (size_t i = 0; i < sheet->row_count && !(filled && fixed_width); i++) {
		struct cell cell = column_read(column, &sheet->figures, source_row(sheet, i));
		int needed = fixed_width ? 0 : (int)text_width(cell_show(column, &cell));

		filled |= cell_has_figure(column, &cell);
		width = MAX(width, needed);
	}
	sheet->columns[index].filled = filled || (sheet->row_count && !column->drop_order);
	sheet->columns[index].width = width;
}

void sheet_load(struct sheet *sheet, const struct figures *figures)
{
	const struct view *view = sheet->view;

	sheet->figures = *figures;
	if (view->make_rows) {
		sheet->made_rows.size = 0;
		view->make_rows(figures, &sheet->made_rows);
		sheet->rows = (const char *)sheet->made_rows.bytes;
		sheet->row_count = sheet->made_rows.size / view->row_size;
	} else {
		sheet->rows = snapshot_rows(figures->snapshot, view->table);
		sheet->row_count = snapshot_count(figures->snapshot, view->table);
	}

	bool has_order = sheet->sort_chosen;
	for (int i = 0; view->columns[i].title; i++) {
		measure_column(sheet, i);
		if (!has_order && view->columns[i].first_sort && sheet->columns[i].filled) {
			sheet->sort_column = i;
			has_order = true;
		}
	}
	sheet_arrange(sheet);
}

static bool is_label(const struct column *column)
{
	return column->format == CELL_TEXT || column->format == CELL_NUMBER;
}

static bool passes_filter(const struct sheet *sheet, const void *row)
{
	if (!*sheet->filter)
		return true;
	for (const struct column *column = sheet->view->columns; column->title; column++) {
		if (!is_label(column))
			continue;

		struct cell cell = column_read(column, &sheet->figures, row);
		if (strcasestr(cell_show(column, &cell), sheet->filter))
			return true;
	}
	return false;
}

static uint64_t identify(const struct sheet *sheet, const void *row)
{
	uint64_t hash = 1;

	for (const struct column *column = sheet->view->columns; column->title; column++) {
		if (!column->identity)
			continue;

		struct cell cell = column_read(column, &sheet->figures, row);
		for (const char *at = cell_show(column, &cell); *at; at++)
			hash = hash_mix(hash + (uint8_t)*at);
		hash = hash_mix(hash);
	}
	return hash;
}

bool sheet_descends(const struct sheet *sheet)
{
	return is_label(&sheet->view->columns[sheet->sort_column]) == sheet->inverted;
}

static long double magnitude(const struct column *column, struct ratio number)
{
	if (column->format == CELL_SIGNED)
		return (int64_t)number.part;
	return (long double)number.part / MAX(number.whole, 1);
}

static int compare_cells(const struct column *column, struct cell left, struct cell right)
{
	if (column->format == CELL_TEXT)
		return strcasecmp(cell_show(column, &left), cell_show(column, &right));

	long double difference = magnitude(column, left.number) - magnitude(column, right.number);
	return (difference > 0) - (difference < 0);
}

/* Rows with no figure come last either way, and equal ones keep the snapshot's order. */
static int compare_entries(const void *left_entry, const void *right_entry, void *context)
{
	const struct sheet_entry *left = left_entry, *right = right_entry;
	const struct sheet *sheet = context;
	const struct column *column = &sheet->view->columns[sheet->sort_column];
	bool has_left = cell_has_figure(column, &left->key);
	bool has_right = cell_has_figure(column, &right->key);

	if (has_left != has_right)
		return has_right - has_left;

	int order = has_left ? compare_cells(column, left->key, right->key) : 0;
	if (order)
		return sheet_descends(sheet) ? -order : order;
	return (left->row > right->row) - (left->row < right->row);
}

static int clamp_place(const struct sheet *sheet, int place)
{
	return MAX(MIN(place, sheet_length(sheet) - 1), 0);
}

void sheet_arrange(struct sheet *sheet)
{
	const struct column *column = &sheet->view->columns[sheet->sort_column];

	sheet->order.size = 0;
	for (size_t i = 0; i < sheet->row_count; i++) {
		const void *row = source_row(sheet, i);
		struct sheet_entry entry = {row, column_read(column, &sheet->figures, row)};

		if (passes_filter(sheet, row))
			buffer_append(&sheet->order, &entry, sizeof(entry));
	}
	if (sheet_length(sheet))
		qsort_r(sheet->order.bytes, sheet_length(sheet), sizeof(struct sheet_entry),
			compare_entries, sheet);

	sheet->selected = clamp_place(sheet, sheet->selected);
	for (int place = 0; sheet->following && place < sheet_length(sheet); place++) {
		if (identify(sheet, sheet_row(sheet, place)) == sheet->followed) {
			sheet->selected = place;
			break;
		}
	}
}

bool sheet_can_sort_by(const struct sheet *sheet, int column)
{
	return sheet->columns[column].filled && sheet->view->columns[column].format != CELL_STRIP;
}

void sheet_sort_by(struct sheet *sheet, int column)
{
	if (!sheet_can_sort_by(sheet, column))
		return;
	sheet->inverted = column == sheet->sort_column && !sheet->inverted;
	sheet->sort_column = column;
	sheet->sort_chosen = true;
	sheet_arrange(sheet);
}

static void sort_by_neighbour(struct sheet *sheet, int step)
{
	for (int i = sheet->sort_column + step; i >= 0 && i < VIEW_MAX_COLUMNS; i += step) {
		if (sheet->columns[i].shown && sheet_can_sort_by(sheet, i)) {
			sheet_sort_by(sheet, i);
			return;
		}
	}
}

static void select_place(struct sheet *sheet, int place)
{
	sheet->selected = clamp_place(sheet, place);
	sheet->following = sheet_length(sheet);
	if (sheet->following)
		sheet->followed = identify(sheet, sheet_row(sheet, sheet->selected));
}

int move_by_key(int key, int place, int page)
{
	switch (key) {
	case SPECIAL(KEY_UP):
	case 'k':
		return MAX(place - 1, 0);
	case SPECIAL(KEY_DOWN):
	case 'j':
		return place + 1;
	case SPECIAL(KEY_PPAGE):
		return MAX(place - page, 0);
	case SPECIAL(KEY_NPAGE):
		return place + page;
	case SPECIAL(KEY_HOME):
	case 'g':
		return 0;
	case SPECIAL(KEY_END):
	case 'G':
		return INT_MAX / 2;
	default:
		return -1;
	}
}

void sheet_take_key(struct sheet *sheet, int key)
{
	int place = move_by_key(key, sheet->selected, sheet->page);

	if (place >= 0)
		select_place(sheet, place);
	else if (key >= CLICK_LINE)
		select_place(sheet, sheet->first_shown + key - CLICK_LINE);
	else if (key >= CLICK_COLUMN)
		sheet_sort_by(sheet, key - CLICK_COLUMN);
	else if (key == '<' || key == ',')
		sort_by_neighbour(sheet, -1);
	else if (key == '>' || key == '.')
		sort_by_neighbour(sheet, 1);
	else if (key == 'I' || key == 'i')
		sheet_sort_by(sheet, sheet->sort_column);
}

void sheet_reset(struct sheet *sheet)
{
	if (*sheet->filter) {
		*sheet->filter = '\0';
	} else {
		sheet->following = false;
		sheet->selected = 0;
	}
	sheet_arrange(sheet);
}
