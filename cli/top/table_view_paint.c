/* Fits a table's columns to the screen, and draws it. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "cli/top/strip.h"
#include "cli/top/table_view.h"
#include "report/text/shorten.h"

#define LEAST_STRIP_WIDTH 10
#define LEAST_TEXT_WIDTH 4
#define NAME_WIDTH 36 /* a name gets so much before other columns, if it needs it */
#define PREVIEW_LINES 8
#define LEAST_ROWS_WITH_PREVIEW 3
#define ROOMY_WIDTH 130 /* on a screen this wide, columns are dropped before gaps shrink */

struct column_layout {
	int widths[VIEW_MAX_COLUMNS]; /* 0 if it is left out */
	int gap;                      /* before each column, though the first has one space */
	struct strip_axis axis;
	struct buffer
		names[VIEW_MAX_COLUMNS]; /* of pointers: a column's texts, if some are too wide */
	double full_share;               /* what a whole bar stands for, on every row */
};

static int total_width(const struct column_layout *layout)
{
	int total = 1 - layout->gap;

	for (int i = 0; i < VIEW_MAX_COLUMNS; i++)
		total += layout->widths[i] ? layout->widths[i] + layout->gap : 0;
	return total;
}

/* Drops the columns with the highest drop_order, except the sorted one. False if none can go. */
static bool drop_columns(const struct table_view *table, struct column_layout *layout)
{
	const struct column *columns = table->columns;
	int order = 0;

	for (int i = 0; columns[i].title; i++)
		if (layout->widths[i] && i != table->sort_column)
			order = MAX(order, columns[i].drop_order);
	for (int i = 0; order && columns[i].title; i++)
		if (columns[i].drop_order == order && i != table->sort_column)
			layout->widths[i] = 0;
	return order;
}

/* The row's name may take more room than its other texts, unless several of those must stay. */
static int name_room(const struct table_view *table, int screen_width)
{
	int texts = 0;

	for (int i = 0; table->columns[i].title; i++)
		texts += table->layout[i].filled && table->columns[i].format == CELL_TEXT &&
			 !table->columns[i].drop_order;
	return MAX(MIN(screen_width * (texts > 2 ? 6 : 9) / 20, NAME_WIDTH), screen_width / 4);
}

static int least_width(const struct table_view *table, int index, int screen_width)
{
	enum cell_format format = table->columns[index].format;
	int width = table->layout[index].width;

	if (!table->layout[index].filled)
		return 0;
	if (format == CELL_STRIP)
		return MAX(screen_width / 4 - LEAST_STRIP_WIDTH, LEAST_STRIP_WIDTH);
	if (format != CELL_TEXT)
		return width;

	const int room = table->columns[index].style == STYLE_STRONG
				 ? name_room(table, screen_width)
				 : screen_width / 4;

	return MAX(MIN(width, MAX(room, 12)), table->columns[index].least_width);
}

/* Spare room goes to text that was cut, and to the strip. A lack of room comes out of text. */
static void share_out_spare(const struct table_view *table, struct column_layout *layout,
			    int screen_width)
{
	const struct column *columns = table->columns;
	int *strip_width = NULL;

	for (int i = 0; columns[i].title; i++)
		if (layout->widths[i] && columns[i].format == CELL_STRIP)
			strip_width = &layout->widths[i];
	for (int i = 0; columns[i].title; i++) {
		int spare = (screen_width - total_width(layout)) / (strip_width ? 2 : 1);
		int width = MIN(layout->widths[i] + spare, table->layout[i].width);

		if (layout->widths[i] && columns[i].format == CELL_TEXT)
			layout->widths[i] = MAX(width, LEAST_TEXT_WIDTH);
	}
	if (strip_width)
		*strip_width += screen_width - total_width(layout);
}

static void fit_columns(const struct table_view *table, struct column_layout *layout,
			int screen_width)
{
	for (int i = 0; table->columns[i].title; i++)
		layout->widths[i] = least_width(table, i, screen_width);
	layout->gap = 2;
	if (screen_width < ROOMY_WIDTH && total_width(layout) > screen_width)
		layout->gap = 1;
	while (total_width(layout) > screen_width && drop_columns(table, layout))
		continue;
	share_out_spare(table, layout, screen_width);
}

static void fit_strips(const struct table_view *table, struct column_layout *layout, int index)
{
	double peak = 0;

	layout->axis = strip_axis_fit(&table->figures, layout->widths[index]);
	for (int place = 0; place < table_view_length(table); place++) {
		struct cell cell = column_read(&table->columns[index], &table->figures,
					       table_view_row(table, place));

		peak = fmax(peak, strip_peak(&layout->axis, cell.strip));
	}
	layout->full_share = strip_round_share(peak);
}

static void paint_strip_title(struct pen pen, const struct column_layout *layout, bool own_scale)
{
	const struct strip_axis *axis = &layout->axis;
	char title[96];
	int length = snprintf(title, sizeof(title), "%s %s, 0-%.0f%%",
			      axis->figures->live ? "LAST" : "ALL", strip_reach(axis).text,
			      100 * layout->full_share);

	if (own_scale || length > pen_room(&pen))
		*strchr(title, ',') = '\0';
	pen_align(&pen, STYLE_HEADING, title, TEXT_LEFT);
}

/* The next column with the space before it, out of the line. */
static struct pen take_column(struct pen *line, const struct column_layout *layout, int index)
{
	return pen_take(line, layout->widths[index] + (line->x ? layout->gap : 1));
}

static void paint_heading(struct pen line, const struct table_view *table,
			  const struct column_layout *layout)
{
	const struct column *columns = table->columns;
	struct pen background = line;

	pen_fill(&background, STYLE_HEADING);
	for (int i = 0; columns[i].title; i++) {
		if (!layout->widths[i])
			continue;

		struct pen pen = take_column(&line, layout, i);
		bool sorted = i == table->sort_column;
		const char *arrow = table_view_descends(table) ? "▼" : "▲";
		char title[64];

		pen_bind(&pen, CLICK_COLUMN + i);
		pen_take(&pen, pen_room(&pen) - layout->widths[i] - 1);
		snprintf(title, sizeof(title), "%s%s", sorted ? arrow : " ", columns[i].title);
		if (columns[i].format == CELL_STRIP) {
			pen_take(&pen, 1);
			paint_strip_title(pen, layout, columns[i].own_scale);
		} else {
			pen_align(&pen, sorted ? STYLE_SORTED : STYLE_HEADING, title,
				  columns[i].format == CELL_TEXT ? TEXT_LEFT : TEXT_RIGHT);
		}
	}
}

static void list_names(const struct table_view *table, int index, struct buffer *names)
{
	for (int place = 0; place < table_view_length(table); place++) {
		const struct cell cell = column_read(&table->columns[index], &table->figures,
						     table_view_row(table, place));

		if (cell.text)
			buffer_append(names, (const void *)&cell.text, sizeof(cell.text));
	}
}

static void paint_name(struct pen pen, enum style style, const char *name,
		       const struct buffer *names)
{
	char shown[2048];

	shorten_name(shown, sizeof(shown), name,
		     (struct name_list){BUFFER_ITEMS(names, const char *),
					BUFFER_COUNT(names, const char *)},
		     pen_room(&pen));
	pen_align(&pen, style, shown, TEXT_LEFT);
}

static void paint_row(struct pen line, const struct table_view *table,
		      const struct column_layout *layout, int place)
{
	const struct column *columns = table->columns;
	bool selected = place == table->selected;

	for (int i = 0; columns[i].title; i++) {
		if (!layout->widths[i])
			continue;

		struct cell cell =
			column_read(&columns[i], &table->figures, table_view_row(table, place));
		enum style style = cell.style ? cell.style : columns[i].style;
		struct pen pen = take_column(&line, layout, i);
		struct pen gap = pen_take(&pen, pen_room(&pen) - layout->widths[i]);

		/* The highlight stops short of the strip, which would read upside down in it. */
		if (columns[i].format == CELL_STRIP) {
			strip_paint(pen, &layout->axis, cell.strip,
				    columns[i].own_scale
					    ? strip_own_look(&layout->axis, cell.strip, style)
					    : (struct strip_look){style, layout->full_share, 1});
			return;
		}

		const char *text = cell_show(&columns[i], &cell);
		if (selected)
			style = STYLE_SELECTED;
		else if (columns[i].format != CELL_TEXT &&
			 (!strcmp(text, "0") || !strcmp(text, "-")))
			style = STYLE_FAINT;
		pen_fill(&gap, style);
		if (columns[i].is_sentence)
			pen_align(&pen, style, text, TEXT_LEFT);
		else if (columns[i].format == CELL_TEXT)
			paint_name(pen, style, text, &layout->names[i]);
		else
			pen_align(&pen, style, text, TEXT_RIGHT);
	}
	pen_fill(&line, selected ? STYLE_SELECTED : STYLE_PLAIN);
}

static void paint_no_rows(struct line_range area, const char *text)
{
	struct pen pen = pen_on_line(area.top + (area.bottom - area.top > 3));

	pen_take(&pen, 1);
	pen_wrap(pen, STYLE_PLAIN, text, area.bottom - pen.y);
}

static void scroll_to_selection(struct table_view *table)
{
	int first = MIN(table->first_shown, table_view_length(table) - table->page);

	first = MAX(first, table->selected - table->page + 1);
	table->first_shown = MAX(MIN(first, table->selected), 0);
}

/* Takes its lines from the bottom of the area. */
static void paint_preview(const struct table_view *table, struct line_range *area)
{
	const int top = MIN(area->top + table_view_length(table) + 1, area->bottom - PREVIEW_LINES);
	const void *row = table_view_row(table, table->selected);
	struct pen heading = pen_on_line(top);
	struct facts facts = {0};

	if (top < area->top + MIN(table_view_length(table), LEAST_ROWS_WITH_PREVIEW))
		return;
	pen_put(&heading, STYLE_HEADING, " ");
	paint_name(heading, STYLE_HEADING, view_name_row(table->view, &table->figures, row).text,
		   &(struct buffer){0});
	view_add_facts(table->view, &table->figures, row, true, &facts);
	facts_paint(&facts, (struct line_range){top + 1, area->bottom}, 0);
	facts_finish(&facts);
	area->bottom = top;
}

void table_view_paint(struct table_view *table, struct line_range area)
{
	const struct view *view = table->view;
	struct pen heading = pen_on_line(area.top);
	struct column_layout layout = {0};

	if (area.top++ >= area.bottom)
		return;
	fit_columns(table, &layout, pen_room(&heading));
	for (int i = 0; table->columns[i].title; i++) {
		table->layout[i].shown = layout.widths[i];
		if (layout.widths[i] && table->columns[i].format == CELL_STRIP)
			fit_strips(table, &layout, i);
	}
	paint_heading(heading, table, &layout);
	if (!table_view_length(table)) {
		paint_no_rows(area, table->row_count ? "No row matches the filter. Esc clears it."
						     : view->when_empty);
		return;
	}

	if (view->has_preview)
		paint_preview(table, &area);
	for (int i = 0; table->columns[i].title; i++) {
		if (layout.widths[i] && layout.widths[i] < table->layout[i].width)
			list_names(table, i, &layout.names[i]);
	}
	table->page = area.bottom - area.top;
	scroll_to_selection(table);
	for (int i = 0; i < table->page && table->first_shown + i < table_view_length(table); i++) {
		struct pen line = pen_on_line(area.top++);

		pen_bind(&line, CLICK_LINE + i);
		paint_row(line, table, &layout, table->first_shown + i);
	}
	for (int i = 0; table->columns[i].title; i++)
		buffer_finish(&layout.names[i]);
	if (view->paint_panel)
		view->paint_panel(&table->figures, area);
}
