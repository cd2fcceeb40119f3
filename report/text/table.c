#include "report/text/table.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/units.h"

#define NOTE_INDENT 4
#define WIDEST_LATER_CELL 27
#define NARROWEST_FIRST_CELL 8

struct table_layout {
	struct table_column columns[TABLE_MAX_COLUMNS];
	size_t count, cell_count;         /* a note is a cell, and no column */
	size_t widths[TABLE_MAX_COLUMNS]; /* 0 leaves a column out */
	size_t gap, note_width;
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
	layout->gap = widths[0] + later_width + 2 * gaps <= TABLE_WIDTH ? 2 : 1;
	later_width = MIN(later_width + layout->gap * gaps, TABLE_WIDTH - NARROWEST_FIRST_CELL);
	widths[0] = MIN(widths[0], TABLE_WIDTH - later_width);
}

/* Goes on from `column`. Later lines start at `indent`. */
static void write_words(FILE *out, const char *text, size_t column, size_t indent)
{
	for (bool first = true; *text; first = false) {
		char word[1024], fitted[sizeof(word)];
		size_t length = strcspn(text, " ");

		snprintf(word, sizeof(word), "%.*s", (int)length, text);
		text += length + (text[length] == ' ');

		size_t width = text_fit(fitted, sizeof(fitted), word, TABLE_WIDTH - indent);
		bool wraps = !first && column + 1 + width > TABLE_WIDTH;

		fprintf(out, "%s%*s%s", wraps ? "\n" : "", wraps ? (int)indent : !first, "",
			fitted);
		column = width + (wraps ? indent : column + !first);
	}
}

void table_write_paragraph(FILE *out, const char *text)
{
	write_words(out, text, 0, 2);
	putc('\n', out);
}

static void write_note(const struct table_layout *layout, const char *note, size_t spaces,
		       FILE *out)
{
	size_t column = 0;

	for (size_t i = 0; i < layout->count; i++)
		column += layout->widths[i] ? layout->widths[i] + layout->gap : 0;
	if (column + layout->note_width > TABLE_WIDTH) {
		putc('\n', out);
		spaces = column = NOTE_INDENT;
	}
	fprintf(out, "%*s", (int)spaces, "");
	write_words(out, note, column, NOTE_INDENT);
}

/* As text_fit(), but a name with a path keeps its start and the path's end, where names differ. */
static size_t fit_name(char *cell, size_t size, const char *name)
{
	const char *rest = strchr(name, '/');
	size_t width = text_fit(cell, size, name, TABLE_WIDTH);

	if (!rest || text_width(name) <= TABLE_WIDTH)
		return width;
	width = text_fit(cell, size, name, MIN(rest - name + 2, TABLE_WIDTH / 3));
	while (rest && width + text_width(rest) > TABLE_WIDTH)
		rest = strchr(rest + 1, '/');
	if (!rest)
		return text_fit(cell, size, name, TABLE_WIDTH);
	return width +
	       text_fit(cell + strlen(cell), size - strlen(cell), rest, TABLE_WIDTH - width);
}

static void write_row(const struct table_layout *layout, const char *const *row, FILE *out)
{
	size_t spaces = 0; /* not yet written, so that no line ends in them */

	for (size_t i = 0; i < layout->count; i++) {
		char cell[1024];
		size_t room = layout->widths[i];
		bool right = layout->columns[i].align == TEXT_RIGHT;

		if (i && !room)
			continue;

		size_t width = i ? text_fit(cell, sizeof(cell), row[i], room)
				 : fit_name(cell, sizeof(cell), row[i]);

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

int table_finish(struct table *table, FILE *out)
{
	struct table_layout layout = {0};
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
		write_row(&layout, row, out);
		while (at < end) {
			at = split_row(at, layout.cell_count, row);
			write_row(&layout, row, out);
		}
	}
	if (table->left_out)
		fprintf(out, "and %s more, which evtap totals --all lists\n",
			units_exact(table->left_out).text);
	buffer_finish(&table->cells);
	return err;
}
