/* A chart whose layout is settled, in pixels. Private to the chart. */
#pragma once

#include "report/svg/axis.h"
#include "report/svg/chart.h"

enum {
	SCREEN_WIDTH = 1400,
	SCREEN_HEIGHT = 900,
	MARGIN = 16,
	TITLE_HEIGHT = 58,
	WARNING_HEIGHT = 22,
	AXIS_HEIGHT = 30,
	HEADING_HEIGHT = 26,
	LEGEND_HEIGHT = 74,
	LEAST_ROW_HEIGHT = 16,
	MOST_ROW_HEIGHT = 24,
	FIGURE_WIDTH = 56,
	LEAST_NAME_COLUMNS = 18,
	MOST_NAME_COLUMNS = 40,
	LINE_COLUMNS = 185,
	TEXT_BYTES = 1024,
};

#define COLUMN_WIDTH 7.25 /* of a monospaced character, 12 pixels high */

struct drawing {
	FILE *out;
	const struct chart *chart;
	const struct chart_row *rows;
	size_t row_count;
	struct axis axis;
	double length_ns;
	int width, height, row_height;
	int left, right, top, bottom; /* of the cells */
	size_t name_columns;
	size_t cell_buckets; /* more than 1 when there are more buckets than pixels */
	size_t cell_count;
	bool has_lifetimes, has_losses, has_marks;
};

void drawing_write(const struct drawing *drawing);

/* Cuts the text to so many columns, and escapes it. */
void drawing_write_fitted(FILE *out, const char *text, size_t columns);
