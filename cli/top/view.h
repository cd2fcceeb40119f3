/* A view is a constant description of a table. Each has a file in views/. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "cli/top/facts.h"
#include "cli/top/figures.h"
#include "report/text/describe.h"
#include "snapshot/figure.h"

#define VIEW_MAX_COLUMNS 32
#define VIEW_MAX_TABS 4
#define LINK_ROW_MAX 1088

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
	uint32_t needs;   /* snapshot flags without which it does not apply, and has no figures */
	int least_width;  /* keeps the layout still; other columns go before it narrows */
	bool rare;        /* zeros count as no figure */
	bool identity;    /* these columns together tell a row from the others */
	bool first_sort;  /* the first such column with a figure in it orders the table at first */
	bool is_sentence; /* it loses its end if it is too long, where a name is shortened */
	bool own_scale;   /* of a strip that is no share: each row fills its own height */
	/* If not NULL, this stands for a column for each figure of the set that has a TOP(). */
	const struct figure_set *set;
};

/* Where Enter leads: a copy of a row of some view. With no view, it leads nowhere. */
struct link {
	const struct view *view;
	uint64_t row[LINK_ROW_MAX / sizeof(uint64_t)];
};

/* A row of slowest_view. */
struct named_instance {
	struct instance_row instance;
	struct text_ref span;
	struct text_ref category; /* empty also if it is not known */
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

	/* All the rest may be left out. */

	/* It lists some rows of this view, and Enter opens them as that one does. */
	const struct view *rows_of;
	/* Enter opens what this gives, in place of the row itself. */
	struct link (*follow)(const struct figures *figures, const void *row);
	/* These two take the place of the `identity` columns. */
	uint64_t (*identify)(const struct figures *figures, const void *row);
	struct phrase (*name_row)(const struct figures *figures, const void *row);
	/* Adds what the columns do not tell. */
	void (*add_facts)(const struct figures *figures, const void *row, struct facts *facts);
	/* Those facts tell all, and show below the table for the selected row. */
	bool has_preview;
	/* What a pane lists for one row. Each view gets that row as figures->subject. */
	const struct view *tabs[VIEW_MAX_TABS];
	/* Whether slowest_view, as one of those tabs, lists the instance. */
	bool (*has_instance)(const struct figures *figures, const struct named_instance *row);
};

extern const struct view findings_view, spans_view, threads_view, caps_view, gc_view, counters_view,
	marks_view, waits_view, trends_view, bands_view, workers_view, categories_view,
	thread_groups_view, functions_view;

/* For panes. */
extern const struct view slowest_view, recent_view, inner_view, instance_waits_view, callers_view,
	callees_view, function_spans_view, category_spans_view, ended_waits_view;

struct link link_to(const struct view *view, const void *row);

/* Each view's file has its own. They lead nowhere if the snapshot has no such row. */
struct link link_to_span(const struct figures *figures, struct text_ref name);
struct link link_to_instance(struct text_ref span, const struct instance_row *instance);
struct link link_to_longest_wait(const struct figures *figures, const struct named_instance *row);
struct link link_to_thread(const struct figures *figures, uint32_t pid, uint64_t id, bool native);
struct link link_to_function(const struct figures *figures, uint32_t function);
struct link link_to_trend(const struct figures *figures, const struct trend_row *trend);
struct link link_to_pauses(const struct figures *figures);

#define FUNCTION_NAME_WIDTH 50

/* Of a struct share_row. */
struct cell function_name_cell(const struct figures *figures, const void *row);

/* They are in the snapshot, or else they replace what was in `made`. */
const void *view_rows(const struct view *view, const struct figures *figures, struct buffer *made,
		      size_t *count);
size_t view_row_size(const struct view *view);

/* A hash that stays the same for a row from one snapshot to the next. */
uint64_t view_identify(const struct view *view, const struct figures *figures, const void *row);
uint64_t identity_add(uint64_t hash, const char *text);

struct phrase view_name_row(const struct view *view, const struct figures *figures,
			    const void *row);

/* If `is_brief`, it leaves out the row's name and all else that is long. */
void view_add_facts(const struct view *view, const struct figures *figures, const void *row,
		    bool is_brief, struct facts *facts);

/* Copies the view's columns, with each set of figures spelled out, and the empty one. */
void view_list_columns(const struct view *view, struct column *columns);

struct cell column_read(const struct column *column, const struct figures *figures,
			const void *row);

bool cell_has_figure(const struct column *column, const struct cell *cell);

/* Valid as long as the cell and its snapshot are. */
const char *cell_show(const struct column *column, struct cell *cell);

/* The columns that any number of this format fits in, or 0 if that depends on the cell. */
int column_fixed_width(const struct column *column);
