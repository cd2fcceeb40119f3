/* A view is a constant description of a table. Each has a file in views/. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "cli/top/figures.h"
#include "cli/top/paint.h"
#include "snapshot/figure.h"

#define VIEW_MAX_COLUMNS 32

enum cell_format {
	CELL_TEXT,
	CELL_NUMBER, /* in full, with no commas: for an id. Its field has 32 bits */
	CELL_SIGNED, /* its whole is its number of decimal places */
	CELL_COUNT,
	CELL_DURATION,
	CELL_BYTES,
	CELL_RATE,  /* of a ratio */
	CELL_SHARE, /* likewise */
	CELL_STRIP,
};

struct cell {
	struct ratio number; /* just its `part`, unless the format takes a ratio */
	const char *text;
	struct units made; /* the text, if `text` is NULL */
	const float *strip;
	enum style style; /* overrides the column's */
};

struct column {
	const char *title, *help;
	enum cell_format format;
	/* On a narrow screen the columns with the highest are dropped first. 0 is never dropped. */
	int drop_order;
	/*
	 * Where a row has the uint64_t, text_ref or strip_ref, and for a share its whole. `get` is
	 * for all else.
	 */
	size_t field, whole_field;
	struct cell (*get)(const struct figures *figures, const void *row);
	enum style style;
	int least_width; /* keeps the layout still; other columns go before it narrows */
	bool rare;       /* zeros count as no figure */
	bool identity;   /* these columns together tell a row from the others */
	bool first_sort; /* the first such column with a figure in it orders the table at first */
	bool own_scale;  /* of a strip that is no share: each row fills its own height */
	/* If not NULL, this stands for a column for each figure of the set that has a TOP(). */
	const struct figure_set *set;
};

struct view {
	const char *title, *short_title; /* the second may be NULL */
	const char *when_empty;
	enum snapshot_table table;
	/* If not NULL, it makes the rows, in place of `table`. */
	void (*make_rows)(const struct figures *figures, struct buffer *rows);
	size_t row_size; /* of those */
	/* If not NULL, it gets the lines that the rows leave. */
	void (*paint_panel)(const struct figures *figures, struct line_range area);
	const struct column *columns; /* a strip comes last, and then an empty one ends them */
};

extern const struct view spans_view, threads_view, caps_view, gc_view, counters_view, marks_view,
	waits_view, trends_view, bands_view, workers_view, categories_view, thread_groups_view;
extern const struct view functions_view;

/* For a pane. */
extern const struct view slowest_view, recent_view, callers_view, callees_view, function_spans_view;

#define FUNCTION_NAME_WIDTH 50

/* Of a struct share_row. */
struct cell function_name_cell(const struct figures *figures, const void *row);

/* Copies the view's columns, with each set of figures spelled out, and the empty one. */
void view_list_columns(const struct view *view, struct column *columns);

struct cell column_read(const struct column *column, const struct figures *figures,
			const void *row);

bool cell_has_figure(const struct column *column, const struct cell *cell);

/* Valid as long as the cell and its snapshot are. */
const char *cell_show(const struct column *column, struct cell *cell);

/* The columns that any number of this format fits in, or 0 if that depends on the cell. */
int column_fixed_width(const struct column *column);
