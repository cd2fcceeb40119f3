/* Keeps a chart's rows, and finds the room for them. */
#include "report/svg/chart.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "report/svg/drawing.h"

static void *copy_of(struct chart *chart, const void *bytes, size_t size)
{
	void *copy = bytes && size ? malloc(size) : NULL;

	chart->rows.failed |= bytes && size && !copy;
	return copy ? memcpy(copy, bytes, size) : NULL;
}

static const char *copy_of_text(struct chart *chart, const char *text)
{
	return copy_of(chart, text, text ? strlen(text) + 1 : 0);
}

void chart_add(struct chart *chart, const struct chart_row *row)
{
	struct chart_row *copy = buffer_append(&chart->rows, row, sizeof(*row));

	if (!copy)
		return;
	copy->name = copy_of_text(chart, row->name);
	copy->tooltip = copy_of_text(chart, row->tooltip);
	copy->whole = copy_of_text(chart, row->whole);
	copy->values = copy_of(chart, row->values, chart->bucket_count * sizeof(float));
}

static void free_row(const struct chart_row *row)
{
	free((void *)row->name);
	free((void *)row->tooltip);
	free((void *)row->whole);
	free((void *)row->values);
}

static int height_of(const struct chart *chart, int row_height)
{
	int height = TITLE_HEIGHT + AXIS_HEIGHT + LEGEND_HEIGHT + chart->annex.height;

	buffer_for_each (const struct chart_row, row, &chart->rows)
		height += row->kind == CHART_WARNING   ? WARNING_HEIGHT
			  : row->kind == CHART_HEADING ? HEADING_HEIGHT
			  : row->kind == CHART_MARK    ? 0
						       : row_height;
	return height;
}

static int least_row_height(const struct chart *chart)
{
	double asked = chart->style.cell_height;

	return asked > 0 ? (int)MAX(lround(asked), 1) : LEAST_ROW_HEIGHT;
}

size_t chart_room(const struct chart *chart, size_t headings)
{
	int taken = height_of(chart, least_row_height(chart)) + (int)headings * HEADING_HEIGHT;

	return MAX(SCREEN_HEIGHT - taken, 0) / least_row_height(chart);
}

static void plan_width(struct drawing *drawing)
{
	const struct chart *chart = drawing->chart;
	double buckets = drawing->length_ns / (double)MAX(chart->bucket_ns, 1);
	int after_cells = CHART_FIGURES * FIGURE_WIDTH + MARGIN + 4;

	drawing->left = MARGIN + (int)((double)(drawing->name_columns + 2) * COLUMN_WIDTH);
	drawing->right = SCREEN_WIDTH - after_cells;
	buckets = MIN(buckets, MAX(chart->bucket_count, 1));
	if (chart->style.cell_width > 0)
		drawing->right = drawing->left + (int)ceil(buckets * chart->style.cell_width);
	drawing->width = MAX(drawing->right + after_cells, SCREEN_WIDTH);
	drawing->cell_buckets = (size_t)ceil(buckets / (drawing->right - drawing->left));
	drawing->cell_count = howmany(chart->bucket_count, drawing->cell_buckets);
}

static void plan(struct drawing *drawing)
{
	const struct chart *chart = drawing->chart;

	drawing->top = TITLE_HEIGHT + AXIS_HEIGHT;
	drawing->name_columns = LEAST_NAME_COLUMNS;
	for (size_t i = 0; i < drawing->row_count; i++) {
		const struct chart_row *row = &drawing->rows[i];
		size_t columns = MIN(text_width(row->name), MOST_NAME_COLUMNS);

		if (row->kind == CHART_WARNING)
			drawing->top += WARNING_HEIGHT;
		else if (row->kind != CHART_HEADING && row->kind != CHART_MARK)
			drawing->name_columns = MAX(drawing->name_columns, columns);
		drawing->has_marks |= row->kind == CHART_MARK;
		drawing->has_lifetimes |= row->born_ns != row->finished_ns;
	}
	for (size_t i = 0; chart->lost && i < chart->bucket_count; i++)
		drawing->has_losses |= chart->lost[i] > 0;
	plan_width(drawing);

	drawing->row_height = MOST_ROW_HEIGHT;
	while (drawing->row_height > LEAST_ROW_HEIGHT &&
	       height_of(chart, drawing->row_height) > SCREEN_HEIGHT)
		drawing->row_height--;
	if (chart->style.cell_height > 0)
		drawing->row_height = least_row_height(chart);
	drawing->height = height_of(chart, drawing->row_height);
	drawing->bottom = drawing->height - LEGEND_HEIGHT - chart->annex.height;

	drawing->axis = (struct axis){
		.start_ns = chart->start_ns,
		.end_ns = chart->end_ns,
		.unix_ns_at_zero = chart->style.axis_in_ms ? UINT64_MAX : chart->unix_ns_at_zero,
		.in_ms = chart->style.axis_in_ms,
		.step_ns = chart->style.tick_every * chart->bucket_ns,
	};
	axis_plan(&drawing->axis, (unsigned)((drawing->right - drawing->left) / COLUMN_WIDTH));
}

int chart_finish(struct chart *chart, FILE *out)
{
	struct drawing drawing = {
		.out = out,
		.chart = chart,
		.length_ns = (double)MAX(chart->end_ns - chart->start_ns, 1),
		.rows = BUFFER_ITEMS(&chart->rows, struct chart_row),
		.row_count = BUFFER_COUNT(&chart->rows, struct chart_row),
	};
	int err = chart->rows.failed ? -ENOMEM : 0;

	if (!err) {
		plan(&drawing);
		drawing_write(&drawing);
	}
	for (size_t i = 0; i < drawing.row_count; i++)
		free_row(&drawing.rows[i]);
	buffer_finish(&chart->rows);
	return err;
}
