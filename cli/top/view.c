#include "cli/top/view.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/map.h"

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
			       .needs = figure->color == FIGURE_COLOR_GC ? SNAPSHOT_HAS_GC : 0,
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

	if (column->needs && column->needs & ~figures->snapshot->flags)
		return (struct cell){.number.part = FIGURE_NONE};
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
	if (column->format == CELL_SHARE)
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
		return cell->number.part != FIGURE_NONE && cell->number.whole != FIGURE_NONE &&
		       (cell->number.part || !column->rare);
	}
}

static struct units format_number(enum cell_format format, struct ratio number)
{
	switch (format) {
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
	if (column->format == CELL_TEXT || column->format == CELL_STRIP ||
	    column->format == CELL_SIGNED)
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

size_t view_row_size(const struct view *view)
{
	return view->make_rows ? view->row_size : snapshot_row_size(view->table);
}

const void *view_rows(const struct view *view, const struct figures *figures, struct buffer *made,
		      size_t *count)
{
	if (!view->make_rows) {
		*count = snapshot_count(figures->snapshot, view->table);
		return snapshot_rows(figures->snapshot, view->table);
	}
	made->size = 0;
	view->make_rows(figures, made);
	*count = made->size / view->row_size;
	return made->bytes;
}

struct link link_to(const struct view *view, const void *row)
{
	struct link link = {view};

	memcpy(link.row, row, view_row_size(view));
	return link;
}

uint64_t identity_add(uint64_t hash, const char *text)
{
	for (; *text; text++)
		hash = hash_mix(hash + (uint8_t)*text);
	return hash_mix(hash);
}

uint64_t view_identify(const struct view *view, const struct figures *figures, const void *row)
{
	uint64_t hash = 1;

	if (view->identify)
		return view->identify(figures, row);
	for (const struct column *column = view->columns; column->title || column->set; column++) {
		if (!column->identity)
			continue;

		struct cell cell = column_read(column, figures, row);

		hash = identity_add(hash, cell_show(column, &cell));
	}
	return hash;
}

/* The first text that tells the row from the others. */
static const struct column *find_name_column(const struct column *column)
{
	while ((column->title || column->set) && !(column->identity && column->format == CELL_TEXT))
		column++;
	return column;
}

struct phrase view_name_row(const struct view *view, const struct figures *figures, const void *row)
{
	if (view->name_row)
		return view->name_row(figures, row);

	const struct column *column = find_name_column(view->columns);
	struct cell cell = column_read(column, figures, row);

	return phrase("%s", cell_show(column, &cell));
}

static void add_column_fact(const struct column *column, struct cell cell, struct facts *facts)
{
	struct units term = units_format("%s", column->title);
	const struct ratio number = cell.number;

	for (char *at = term.text; *at && strcmp(column->title, "GC") != 0; at++)
		*at = (char)tolower(*at);
	term.text[strcspn(term.text, "%")] = '\0';
	facts_add_explained(
		facts, term.text,
		column->format == CELL_COUNT   ? units_exact(number.part).text
		: column->format == CELL_SHARE ? units_percent(number.part, number.whole).text
		: column->format == CELL_RATE  ? phrase("%s/s", cell_show(column, &cell)).text
					       : cell_show(column, &cell),
		column->identity ? "" : column->help);
}

void view_add_facts(const struct view *view, const struct figures *figures, const void *row,
		    bool is_brief, struct facts *facts)
{
	struct column columns[VIEW_MAX_COLUMNS];

	view_list_columns(view, columns);

	const struct column *name = find_name_column(columns);

	for (const struct column *column = columns; column->title && !view->has_preview; column++) {
		const struct cell cell = column_read(column, figures, row);

		if (column->format != CELL_STRIP && *column->title != '#' &&
		    cell_has_figure(column, &cell) &&
		    !(is_brief && (view->name_row ? column->identity : column == name)))
			add_column_fact(column, cell, facts);
	}
	if (view->add_facts && (view->has_preview || !is_brief))
		view->add_facts(figures, row, facts);
}
