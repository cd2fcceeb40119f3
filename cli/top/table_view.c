#include "cli/top/table_view.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/decimal.h"
#include "cli/text_filter.h"

void table_view_finish(struct table_view *table)
{
	buffer_finish(&table->made_rows);
	buffer_finish(&table->order);
}

static const void *source_row(const struct table_view *table, size_t index)
{
	return table->rows + index * view_row_size(table->view);
}

static void measure_column(struct table_view *table, int index)
{
	const struct column *column = &table->columns[index];
	int fixed_width = column_fixed_width(column);
	int width = MAX(MAX(fixed_width, column->least_width), (int)strlen(column->title));
	bool filled = false;

	for (size_t i = 0; i < table->row_count && !(filled && fixed_width); i++) {
		struct cell cell = column_read(column, &table->figures, source_row(table, i));
		int needed = fixed_width ? 0 : (int)text_width(cell_show(column, &cell));

		filled |= cell_has_figure(column, &cell);
		width = MAX(width, needed);
	}
	table->layout[index].filled = filled || (table->row_count && !index && !column->drop_order);
	table->layout[index].width = width;
}

void table_view_load(struct table_view *table, const struct figures *figures)
{
	const struct view *view = table->view;

	table->figures = *figures;
	view_list_columns(view, table->columns);
	table->rows = view_rows(view, figures, &table->made_rows, &table->row_count);

	bool has_order = table->sort_chosen;
	for (int i = 0; table->columns[i].title; i++) {
		measure_column(table, i);
		if (!has_order && table->columns[i].first_sort && table->layout[i].filled) {
			table->sort_column = i;
			has_order = true;
		}
	}
	table_view_arrange(table);
}

static bool is_label(const struct column *column)
{
	return column->format == CELL_TEXT || column->format == CELL_NUMBER;
}

/* The filter counts as plain text too, since routes and queries are full of signs. */
static bool passes_filter(const struct table_view *table, struct text_filter *regex,
			  const void *row)
{
	if (!*table->filter)
		return true;
	for (const struct column *column = table->columns; column->title; column++) {
		if (!is_label(column))
			continue;

		struct cell cell = column_read(column, &table->figures, row);
		const char *text = cell_show(column, &cell);

		if (strcasestr(text, table->filter) ||
		    (regex && text_filter_finds(regex, strview_of(text))))
			return true;
	}
	return false;
}

static uint64_t identify(const struct table_view *table, const void *row)
{
	return view_identify(table->view, &table->figures, row);
}

bool table_view_descends(const struct table_view *table)
{
	return is_label(&table->columns[table->sort_column]) == table->inverted;
}

static long double magnitude(const struct column *column, struct ratio number)
{
	if (column->format == CELL_SIGNED)
		return (long double)(int64_t)number.part / decimal_unit(number.whole);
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
	const struct table_view_entry *left = left_entry, *right = right_entry;
	const struct table_view *table = context;
	const struct column *column = &table->columns[table->sort_column];
	bool has_left = cell_has_figure(column, &left->key);
	bool has_right = cell_has_figure(column, &right->key);

	if (has_left != has_right)
		return has_right - has_left;

	int order = has_left ? compare_cells(column, left->key, right->key) : 0;
	if (order)
		return table_view_descends(table) ? -order : order;
	return (left->row > right->row) - (left->row < right->row);
}

static int clamp_place(const struct table_view *table, int place)
{
	return MAX(MIN(place, table_view_length(table) - 1), 0);
}

void table_view_arrange(struct table_view *table)
{
	const struct column *column = &table->columns[table->sort_column];
	struct text_filter *regex = *table->filter ? text_filter_of_regex(table->filter) : NULL;

	table->order.size = 0;
	for (size_t i = 0; i < table->row_count; i++) {
		const void *row = source_row(table, i);
		struct table_view_entry entry = {row, column_read(column, &table->figures, row)};

		if (passes_filter(table, regex, row))
			buffer_append(&table->order, &entry, sizeof(entry));
	}
	text_filter_destroy(regex);
	if (table_view_length(table))
		qsort_r(table->order.bytes, table_view_length(table),
			sizeof(struct table_view_entry), compare_entries, table);

	table->selected = clamp_place(table, table->selected);
	for (int place = 0; table->following && place < table_view_length(table); place++) {
		if (identify(table, table_view_row(table, place)) == table->followed) {
			table->selected = place;
			break;
		}
	}
}

bool table_view_can_sort_by(const struct table_view *table, int column)
{
	return table->layout[column].filled && table->columns[column].format != CELL_STRIP;
}

void table_view_sort_by(struct table_view *table, int column)
{
	if (!table_view_can_sort_by(table, column))
		return;
	table->inverted = column == table->sort_column && !table->inverted;
	table->sort_column = column;
	table->sort_chosen = true;
	table_view_arrange(table);
}

static void sort_by_neighbour(struct table_view *table, int step)
{
	for (int i = table->sort_column + step; i >= 0 && i < VIEW_MAX_COLUMNS; i += step) {
		if (table->layout[i].shown && table_view_can_sort_by(table, i)) {
			table_view_sort_by(table, i);
			return;
		}
	}
}

void table_view_select(struct table_view *table, int place)
{
	table->selected = clamp_place(table, place);
	table->following = table_view_length(table);
	if (table->following)
		table->followed = identify(table, table_view_row(table, table->selected));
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

void table_view_take_key(struct table_view *table, int key)
{
	int place = move_by_key(key, table->selected, table->page);

	if (place >= 0)
		table_view_select(table, place);
	else if (key >= CLICK_LINE)
		table_view_select(table, table->first_shown + key - CLICK_LINE);
	else if (key >= CLICK_COLUMN)
		table_view_sort_by(table, key - CLICK_COLUMN);
	else if (key == '<' || key == ',')
		sort_by_neighbour(table, -1);
	else if (key == '>' || key == '.')
		sort_by_neighbour(table, 1);
	else if (key == 'I' || key == 'i')
		table_view_sort_by(table, table->sort_column);
}

void table_view_reset(struct table_view *table)
{
	if (*table->filter) {
		*table->filter = '\0';
	} else {
		table->following = false;
		table->selected = 0;
	}
	table_view_arrange(table);
}
