/* Lays cells out in columns, for a terminal. Cells are made harmless here. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/text.h"
#include "base/units.h"
#include "snapshot/figure.h"

#define TABLE_WIDTH 100
#define TABLE_MAX_COLUMNS 24

struct table_column {
	const char *title; /* NULL after the last */
	enum text_align align;
	/* With a `set`, this stands for a column for each of its figures that `output` shows. */
	enum figure_output output;
	const struct figure_set *set;
};

#define FIGURE_COLUMNS(set, output)                                                                \
	{                                                                                          \
		"", TEXT_RIGHT, output, set                                                        \
	}

/* Set `columns`. The rest may stay zero. */
struct table {
	const struct table_column *columns;
	struct buffer cells; /* strings, row after row */
	const char *caption; /* a line above the titles */
	bool has_notes;  /* each row has one more cell, which goes beside or below it, in full */
	size_t left_out; /* rows that were not added, and a last line says how many */
	/* If not 0, each row is one line of at most this width, and the caller counts the rest. */
	size_t screen_width;
};

void table_add(struct table *table, const char *cell);

/* Adds the cells of FIGURE_COLUMNS(). A table has that at most once. */
void table_add_figures(struct table *table, const void *row);

/* A value of the figure, in its unit. */
struct units table_show_figure(const struct figure *figure, uint64_t value);

/*
 * Writes a blank line and the table, or nothing if it has no rows, and frees the cells.
 * A column in which every cell is "" or "-" is left out. A first cell that would push the rest past
 * TABLE_WIDTH gets a line to itself. Returns 0 or -ENOMEM.
 */
int table_finish(struct table *table, FILE *out);

/* Breaks the text at spaces to stay within TABLE_WIDTH. Later lines are indented. */
void table_write_paragraph(FILE *out, const char *text);

/* The same for any width. Returns the number of lines. With no `out`, it only counts them. */
int table_write_wrapped(FILE *out, const char *text, size_t width);
