/* Fits a table's columns to the screen, and draws it. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "cli/top/sheet.h"
#include "cli/top/strip.h"

#define LEAST_STRIP_WIDTH 10

struct layout {
	int widths[VIEW_MAX_COLUMNS]; /* 0 if it is left out; each has a space before it */
	struct strip_axis axis;
	double full_share; /* what a whole bar stands for, on every row */
};

static int total_width(const struct layout *layout)
{
	int total = 0;

	for (int i = 0; i < VIEW_MAX_COLUMNS; i++)
		total += layout->widths[i] ? layout->widths[i] + 1 : 0;
	return total;
}

/* The column to give up next, or -1. The one that sorts the table stays. */
static int least_needed(const struct sheet *sheet, const struct layout *layout)
{
	const struct column *columns = sheet->view->columns;
	int found = -1;

	for (int i = 0; columns[i].title; i++)
		if (layout->widths[i] && columns[i].drop_order && i != sheet->sort_column &&
		    (found < 0 || columns[i].drop_order >= columns[found].drop_order))
			found = i;
	return found;
}

/* Text starts with at most a quarter of the screen. What is left goes to it, and to the strip. */
static void fit_columns(const struct sheet *sheet, struct layout *layout, int screen_width)
{
	const struct column *columns = sheet->view->columns;
	int strip = -1;

	for (int i = 0; columns[i].title; i++) {
		int width = sheet->columns[i].width;

		if (columns[i].format == CELL_TEXT)
			width = MIN(width, MAX(screen_width / 4, 12));
		if (columns[i].format == CELL_STRIP) {
			width = LEAST_STRIP_WIDTH;
			strip = i;
		}
		layout->widths[i] = sheet->columns[i].filled ? width : 0;
	}
	for (int i; total_width(layout) > screen_width && (i = least_needed(sheet, layout)) >= 0;)
		layout->widths[i] = 0;

	bool has_strip = strip >= 0 && layout->widths[strip];
	for (int i = 0; columns[i].title; i++) {
		int spare = screen_width - total_width(layout), *width = &layout->widths[i];

		if (*width && columns[i].format == CELL_TEXT) {
			*width = MIN(*width + spare / (has_strip ? 2 : 1), sheet->columns[i].width);
			*width = MAX(*width, 4);
		} else if (*width && i == strip) {
			*width += spare;
		}
	}
}

static void fit_strips(const struct sheet *sheet, struct layout *layout, int index)
{
	double peak = 0;

	layout->axis = strip_axis_fit(&sheet->figures, layout->widths[index]);
	for (int place = 0; place < sheet_length(sheet); place++) {
		struct cell cell = column_read(&sheet->view->columns[index], &sheet->figures,
					       sheet_row(sheet, place));

		peak = fmax(peak, strip_peak(&layout->axis, cell.strip));
	}
	layout->full_share = strip_round_share(peak);
}

static void paint_strip_title(struct pen pen, const struct sheet *sheet,
			      const struct layout *layout)
{
	const struct strip_axis *axis = &layout->axis;
	struct units reach = units_duration(axis->cells * axis->cell_ns);
	const char *lead = sheet->figures.live ? "LAST" : "ALL";
	char title[96];

	if (snprintf(title, sizeof(title), "%s %s, ▇ = %.0f%%", lead, reach.text,
		     100 * layout->full_share) > pen_room(&pen) + 2)
		snprintf(title, sizeof(title), "%s %s", lead, reach.text);
	pen_align(&pen, STYLE_HEADING, title, TEXT_LEFT);
}

static enum text_align alignment(const struct column *column)
{
	return column->format == CELL_TEXT ? TEXT_LEFT : TEXT_RIGHT;
}

static void paint_heading(struct pen line, const struct sheet *sheet, const struct layout *layout)
{
	const struct column *columns = sheet->view->columns;
	struct pen background = line;

	pen_fill(&background, STYLE_HEADING);
	for (int i = 0; columns[i].title; i++) {
		if (!layout->widths[i])
			continue;

		struct pen pen = pen_take(&line, layout->widths[i] + 1);
		bool sorted = i == sheet->sort_column;
		const char *arrow = sheet_descends(sheet) ? "▼" : "▲";
		char title[64];

		pen_bind(&pen, CLICK_COLUMN + i);
		snprintf(title, sizeof(title), "%s%s", sorted ? arrow : " ", columns[i].title);
		if (columns[i].format == CELL_STRIP) {
			pen_take(&pen, 1);
			paint_strip_title(pen, sheet, layout);
		} else {
			pen_align(&pen, sorted ? STYLE_SORTED : STYLE_HEADING, title,
				  alignment(&columns[i]));
		}
	}
}

static void paint_row(struct pen line, const struct sheet *sheet, const struct layout *layout,
		      int place)
{
	const struct column *columns = sheet->view->columns;
	bool selected = place == sheet->selected;

	for (int i = 0; columns[i].title; i++) {
		if (!layout->widths[i])
			continue;

		struct cell cell =
			column_read(&columns[i], &sheet->figures, sheet_row(sheet, place));
		enum style style = cell.style ? cell.style : columns[i].style;
		struct pen gap = pen_take(&line, 1), pen = pen_take(&line, layout->widths[i]);

		/* The highlight stops short of the strip, which would read upside down in it. */
		if (columns[i].format == CELL_STRIP) {
			strip_paint(pen, &layout->axis, cell.strip,
				    (struct strip_look){style, layout->full_share, 1});
			return;
		}

		const char *text = cell_show(&columns[i], &cell);
		if (selected)
			style = STYLE_SELECTED;
		else if (columns[i].format != CELL_TEXT &&
			 (!strcmp(text, "0") || !strcmp(text, "-")))
			style = STYLE_FAINT;
		pen_fill(&gap, style);
		pen_align(&pen, style, text, alignment(&columns[i]));
	}
	pen_fill(&line, selected ? STYLE_SELECTED : STYLE_PLAIN);
}

static void paint_remark(struct band band, const char *text)
{
	struct pen pen = pen_on_line(band.top + (band.bottom - band.top > 3));

	pen_take(&pen, 1);
	pen_wrap(pen, STYLE_PLAIN, text, band.bottom - pen.y);
}

static void scroll_to_selection(struct sheet *sheet)
{
	int first = MIN(sheet->first_shown, sheet_length(sheet) - sheet->page);

	first = MAX(first, sheet->selected - sheet->page + 1);
	sheet->first_shown = MAX(MIN(first, sheet->selected), 0);
}

void sheet_paint(struct sheet *sheet, struct band band)
{
	const struct view *view = sheet->view;
	struct pen heading = pen_on_line(band.top);
	struct layout layout = {0};

	if (band.top++ >= band.bottom)
		return;
	fit_columns(sheet, &layout, pen_room(&heading));
	for (int i = 0; view->columns[i].title; i++) {
		sheet->columns[i].shown = layout.widths[i];
		if (layout.widths[i] && view->columns[i].format == CELL_STRIP)
			fit_strips(sheet, &layout, i);
	}
	paint_heading(heading, sheet, &layout);
	if (!sheet_length(sheet)) {
		paint_remark(band, sheet->row_count ? "No row matches the filter. Esc clears it."
						    : view->when_empty);
		return;
	}

	sheet->page = band.bottom - band.top;
	scroll_to_selection(sheet);
	for (int i = 0; i < sheet->page && sheet->first_shown + i < sheet_length(sheet); i++) {
		struct pen line = pen_on_line(band.top++);

		pen_bind(&line, CLICK_LINE + i);
		paint_row(line, sheet, &layout, sheet->first_shown + i);
	}
	if (view->paint_panel)
		view->paint_panel(&sheet->figures, band);
}
