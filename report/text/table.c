#include "report/text/table.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/units.h"
#include "report/text/shorten.h"

#define NOTE_INDENT 4
#define WIDEST_LATER_CELL 27
#define NARROWEST_FIRST_CELL 8
#define NEAR_ROWS 100 /* a shortened name is told from so many above it, and so many below */

struct table_layout {
	struct table_column columns[TABLE_MAX_COLUMNS];
	size_t count, cell_count;         /* a note is a cell, and no column */
	size_t widths[TABLE_MAX_COLUMNS]; /* 0 leaves a column out */
	size_t gap, note_width;
	size_t width;       /* of the table */
	bool one_line_each; /* a long first cell is shortened, and gets no line to itself */
};

void table_add(struct table *table, const char *cell)
{
	buffer_append(&table->cells, cell, strlen(cell) + 1);
}

struct units table_show_figure(const struct figure *figure, uint64_t value)
{
	return figure->unit == FIGURE_NS      ? units_duration(value)
	       : figure->unit == FIGURE_BYTES ? units_bytes(value)
					      : units_exact(value);
}

void table_add_figures(struct table *table, const void *row)
{
	const struct table_column *column = table->columns;

	while (!column->set)
		column++;
	for_each_figure_in (figure, column->set, column->output) {
		const struct figure_use *use = &figure->in[column->output];
		uint64_t value = figure_get(figure, row);

		if (use->rare)
			value = unless_zero(value);
		if (figure->is_state)
			table_add(table,
				  units_percent(value, figure_set_whole(column->set, row)).text);
		else
			table_add(table, (use->brief ? units_count(value)
						     : table_show_figure(figure, value))
						 .text);
	}
}

static void list_columns(struct table_layout *layout, const struct table_column *column)
{
	for (; column->title; column++) {
		if (!column->set) {
			layout->columns[layout->count++] = *column;
			continue;
		}
		for_each_figure_in (figure, column->set, column->output)
			layout->columns[layout->count++] =
				(struct table_column){figure->in[column->output].name, TEXT_RIGHT};
	}
}

/* Points `row` at one row's cells. Returns where the next row starts. */
static const char *split_row(const char *at, size_t count, const char **row)
{
	for (size_t i = 0; i < count; i++) {
		row[i] = at;
		at += strlen(at) + 1;
	}
	return at;
}

static void measure(struct table_layout *layout, const char *at, const char *end)
{
	const char *row[TABLE_MAX_COLUMNS + 1];
	size_t *widths = layout->widths;
	size_t later_width = 0, gaps = 0;

	while (at < end) {
		at = split_row(at, layout->cell_count, row);
		for (size_t i = 0; i < layout->count; i++) {
			size_t width = strcmp(row[i], "-") ? text_width(row[i]) : 0;

			widths[i] = MAX(widths[i], width);
		}
		if (layout->cell_count > layout->count)
			layout->note_width =
				MAX(layout->note_width, text_width(row[layout->count]));
	}
	widths[0] = MAX(widths[0], strlen(layout->columns[0].title));
	for (size_t i = 1; i < layout->count; i++) {
		if (!widths[i])
			continue;
		/* Numbers and ids, which are on the right, are of no use if they are cut. */
		if (layout->columns[i].align != TEXT_RIGHT)
			widths[i] = MIN(widths[i], WIDEST_LATER_CELL);
		widths[i] = MAX(widths[i], strlen(layout->columns[i].title));
		later_width += widths[i];
		gaps++;
	}
	layout->gap = widths[0] + later_width + 2 * gaps <= layout->width ? 2 : 1;
	later_width = MIN(later_width + layout->gap * gaps, layout->width - NARROWEST_FIRST_CELL);
	widths[0] = MIN(widths[0], layout->width - later_width);
}

/* Goes on from `column`. Later lines start at `indent`. Returns the number of lines. */
static int write_words(FILE *out, const char *text, size_t column, size_t indent, size_t room)
{
	int lines = 1;

	for (bool first = true; *text; first = false) {
		char word[1024], fitted[sizeof(word)];
		size_t length = strcspn(text, " ");

		snprintf(word, sizeof(word), "%.*s", (int)length, text);
		text += length + (text[length] == ' ');

		size_t width = shorten_name(fitted, sizeof(fitted), word, (struct name_list){0},
					    room - indent);
		bool wraps = !first && column + 1 + width > room;

		if (out)
			fprintf(out, "%s%*s%s", wraps ? "\n" : "", wraps ? (int)indent : !first, "",
				fitted);
		column = width + (wraps ? indent : column + !first);
		lines += wraps;
	}
	return lines;
}

int table_write_wrapped(FILE *out, const char *text, size_t width)
{
	const int lines = write_words(out, text, 0, 2, width);

	if (out)
		putc('\n', out);
	return lines;
}

void table_write_paragraph(FILE *out, const char *text)
{
	table_write_wrapped(out, text, TABLE_WIDTH);
}

static void write_note(const struct table_layout *layout, const char *note, size_t spaces,
		       FILE *out)
{
	size_t column = 0;

	for (size_t i = 0; i < layout->count; i++)
		column += layout->widths[i] ? layout->widths[i] + layout->gap : 0;
	if (column + layout->note_width > layout->width) {
		putc('\n', out);
		spaces = column = NOTE_INDENT;
	}
	fprintf(out, "%*s", (int)spaces, "");
	write_words(out, note, column, NOTE_INDENT, layout->width);
}

static void write_row(const struct table_layout *layout, const char *const *row,
		      struct name_list near, FILE *out)
{
	size_t spaces = 0; /* not yet written, so that no line ends in them */

	for (size_t i = 0; i < layout->count; i++) {
		char cell[1024];
		size_t room = layout->widths[i];
		bool right = layout->columns[i].align == TEXT_RIGHT;

		if (i && !room)
			continue;

		size_t width =
			shorten_name(cell, sizeof(cell), row[i], i ? (struct name_list){0} : near,
				     i || layout->one_line_each ? room : layout->width);

		if (width > room) {
			fprintf(out, "%s\n", cell);
			spaces = room;
		} else if (*cell) {
			fprintf(out, "%*s%s", (int)(spaces + (right ? room - width : 0)), "", cell);
			spaces = right ? 0 : room - width;
		} else {
			spaces += room;
		}
		spaces += layout->gap;
	}
	if (row[layout->count] && *row[layout->count])
		write_note(layout, row[layout->count], spaces, out);
	putc('\n', out);
}

static int write_rows(const struct table_layout *layout, const char *start, const char *end,
		      FILE *out)
{
	const char *row[TABLE_MAX_COLUMNS + 1] = {0};
	struct buffer list = {0};

	for (const char *at = start; at < end; at = split_row(at, layout->cell_count, row))
		buffer_append(&list, (const void *)&at, sizeof(at));

	const char *const *names = BUFFER_ITEMS(&list, const char *);
	const size_t count = BUFFER_COUNT(&list, const char *);
	const int err = list.failed ? -ENOMEM : 0;

	for (size_t i = 0; i < count; i++) {
		const size_t first = i - MIN(i, NEAR_ROWS);

		split_row(names[i], layout->cell_count, row);
		write_row(layout, row,
			  (struct name_list){names + first, MIN(i + NEAR_ROWS, count) - first},
			  out);
	}
	buffer_finish(&list);
	return err;
}

int table_finish(struct table *table, FILE *out)
{
	struct table_layout layout = {.width = table->screen_width ?: TABLE_WIDTH,
				      .one_line_each = table->screen_width};
	const char *row[TABLE_MAX_COLUMNS + 1] = {0};
	int err = table->cells.failed ? -ENOMEM : 0;

	list_columns(&layout, table->columns);
	for (size_t i = 0; i < layout.count; i++)
		row[i] = layout.columns[i].title;
	layout.cell_count = layout.count + table->has_notes;
	if (!err && layout.count && table->cells.size) {
		const char *at = BUFFER_ITEMS(&table->cells, char), *end = at + table->cells.size;

		measure(&layout, at, end);
		putc('\n', out);
		if (table->caption)
			table_write_paragraph(out, table->caption);
		write_row(&layout, row, (struct name_list){0}, out);
		err = write_rows(&layout, at, end, out);
	}
	if (table->left_out && !table->screen_width)
		fprintf(out, "and %s more, which evtap totals --all lists\n",
			units_exact(table->left_out).text);
	buffer_finish(&table->cells);
	return err;
}
