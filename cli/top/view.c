#include "cli/top/view.h"

#include <inttypes.h>
#include <string.h>

static struct column figure_column(const struct figure_set *set, const struct figure *figure)
{
	static const enum cell_format formats[] = {[FIGURE_COUNT] = CELL_COUNT,
						   [FIGURE_NS] = CELL_DURATION,
						   [FIGURE_BYTES] = CELL_BYTES};
	static const enum style styles[] = {
		[FIGURE_COLOR_RUN] = STYLE_RUN,         [FIGURE_COLOR_RUNNABLE] = STYLE_RUNNABLE,
		[FIGURE_COLOR_GC] = STYLE_GC,           [FIGURE_COLOR_BLOCKED] = STYLE_BLOCKED,
		[FIGURE_COLOR_WARNING] = STYLE_WARNING,
	};
	const struct figure_use *use = &figure->in[FOR_TOP];

	return (struct column){use->name,
			       use->help,
			       figure->is_state ? CELL_SHARE : formats[figure->unit],
			       use->drop_order,
			       figure->at,
			       set->whole_at,
			       .style = styles[figure->color],
			       .rare = use->rare,
			       .first_sort = use->first_sort};
}

void view_list_columns(const struct view *view, struct column *columns)
{
	for (const struct column *column = view->columns; column->title || column->set; column++) {
		if (!column->set) {
			*columns++ = *column;
			continue;
		}
		for_each_figure_in (figure, column->set, FOR_TOP)
			*columns++ = figure_column(column->set, figure);
	}
	*columns = (struct column){0};
}

struct cell column_read(const struct column *column, const struct figures *figures, const void *row)
{
	const void *field = (const char *)row + column->field;
	struct cell cell = {0};

	if (column->get)
		return column->get(figures, row);
	if (column->format == CELL_TEXT)
		cell.text = snapshot_text(figures->snapshot, *(const struct text_ref *)field);
	else if (column->format == CELL_STRIP)
		cell.strip = snapshot_strip(figures->snapshot, *(const struct strip_ref *)field);
	else if (column->format == CELL_NUMBER)
		cell.number.part = *(const uint32_t *)field;
	else
		cell.number.part = *(const uint64_t *)field;
	if (column->format == CELL_SHARE || column->format == CELL_SIGNED)
		memcpy(&cell.number.whole, (const char *)row + column->whole_field,
		       sizeof(uint64_t));
	return cell;
}

bool cell_has_figure(const struct column *column, const struct cell *cell)
{
	switch (column->format) {
	case CELL_TEXT:
		return *(cell->text ? cell->text : cell->made.text);
	case CELL_STRIP:
		return cell->strip;
	case CELL_SIGNED:
		return true;
	default:
		return cell->number.part != FIGURE_NONE && (cell->number.part || !column->rare);
	}
}

static struct units format_number(enum cell_format format, struct ratio number)
{
	switch (format) {
	case CELL_SIGNED:
		return units_decimal((int64_t)number.part, number.whole);
	case CELL_COUNT:
		return units_count(number.part);
	case CELL_DURATION:
		return units_duration(number.part);
	case CELL_BYTES:
		return units_bytes(number.part);
	case CELL_RATE:
		return units_rate(number.part, number.whole);
	case CELL_SHARE:
		return units_percent(number.part, number.whole);
	default:
		return number.part == FIGURE_NONE ? (struct units){"-"}
						  : units_format("%" PRIu64, number.part);
	}
}

const char *cell_show(const struct column *column, struct cell *cell)
{
	if (column->format == CELL_TEXT || column->format == CELL_STRIP)
		return cell->text ? cell->text : cell->made.text;
	cell->made = format_number(column->format, cell->number);
	cell->made.text[strcspn(cell->made.text, "%")] = '\0'; /* the column's title has the sign */
	return cell->made.text;
}

int column_fixed_width(const struct column *column)
{
	static const int widths[CELL_STRIP + 1] = {
		[CELL_COUNT] = 5, [CELL_DURATION] = 6, [CELL_BYTES] = 7,
		[CELL_RATE] = 5,  [CELL_SHARE] = 4,
	};

	return widths[column->format];
}
