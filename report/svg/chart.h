/* Rows of shaded cells along a time axis, as SVG. It knows nothing of where the rows come from. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/units.h"

#define CHART_FIGURES 5

enum chart_kind {
	CHART_WARNING, /* a line above the axis; only its name counts */
	CHART_HEADING, /* its figures are the titles of the columns below it */
	CHART_GC,
	CHART_HEAP,
	CHART_SPAN,
	CHART_THREAD,
	CHART_CAP,
	CHART_COUNTER, /* its values are heights, or NAN for none */
	CHART_MARK,    /* no row: its values are counts, shown on the axis */
};

/* Every pointer but `name` may be NULL. Text may hold any bytes. */
struct chart_row {
	enum chart_kind kind;
	const char *name;
	const char *tooltip;                 /* lines that follow the name */
	struct units figures[CHART_FIGURES]; /* beside the cells: 7 columns each */
	const float *values;                 /* one a bucket, from 0 to 1 */
	const char *whole;                   /* what a value of 1 is; "the time" if NULL */
	uint64_t born_ns, finished_ns;       /* a lifetime, unless they are equal */
	bool highlighted; /* it caused the chart's highlight; or, of a warning, describes it */
	float baseline;   /* the height of a counter's 0 */
};

/* In pixels. Zero lets the chart choose, so as to fit a screen. */
struct chart_style {
	double cell_width, cell_height; /* a row takes whole pixels */
	double border_width;            /* between cells; below 0 for none */
	unsigned tick_every;            /* in buckets */
	bool axis_in_ms;
};

/* An area below the legend that the caller draws. */
struct chart_annex {
	int height; /* 0 for none */
	void (*draw)(FILE *out, const void *context, int top);
	const void *context;
};

/* Zero it and set what is known. Its pointers must last until chart_finish(). */
struct chart {
	const char *title, *subtitle, *footnote;
	uint64_t start_ns, end_ns; /* the first bucket's start; the last one is cut at the end */
	uint64_t bucket_ns;
	uint32_t bucket_count;
	uint64_t unix_ns_at_zero; /* UINT64_MAX for an axis that is not in UTC */
	const float *lost;        /* NULL, or above 0 for each bucket that lost events */
	bool has_highlight;
	uint64_t highlight_from_ns, highlight_to_ns;
	struct chart_style style;
	struct chart_annex annex;

	struct buffer rows; /* of struct chart_row, each owning what it points to */
};

/* Copies the row and all that it points to. */
void chart_add(struct chart *chart, const struct chart_row *row);

/* How many more rows fit a screen in this style, after so many more headings. */
size_t chart_room(const struct chart *chart, size_t headings);

/* Writes the SVG element, with no XML declaration, and frees the rows. Returns 0 or -ENOMEM. */
int chart_finish(struct chart *chart, FILE *out);
