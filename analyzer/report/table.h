/* Lays cells out in columns, for a terminal. Cells are made harmless here. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/text.h"

#define TABLE_WIDTH 100
#define TABLE_MAX_COLUMNS 16

struct table_column {
	const char *title; /* NULL after the last */
	enum text_align align;
};

/* Set `columns` and leave the rest zero. */
struct table {
	const struct table_column *columns;
	struct buffer cells; /* strings, row after row */
};

void table_add(struct table *table, const char *cell);

/*
 * Writes a blank line and the table, or nothing if it has no rows, and frees the cells.
 * A column in which every cell is "" or "-" is left out. A first cell that would push the rest past
 * TABLE_WIDTH gets a line to itself. Returns 0 or -ENOMEM.
 */
int table_finish(struct table *table, FILE *out);
