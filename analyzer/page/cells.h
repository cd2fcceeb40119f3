/*
 * A bounded list of items in time order. Each is kept until there are too many; from then on,
 * those in one cell of time are merged, and the cells grow as need be.
 */
#pragma once

#include "base/buffer.h"

struct cell_type {
	size_t size; /* of an item, which starts with its time as a uint64_t */
	size_t limit;
	void (*merge)(void *earlier, const void *later); /* leaves the time of either */
};

/* Zeroed means empty. */
struct cells {
	struct buffer items;
	unsigned shift; /* a cell is 2 to this power nanoseconds long; 0 while all items are kept */
};

void cells_add(struct cells *cells, const struct cell_type *type, const void *item);

/* 0 while all items are kept. */
static inline uint64_t cells_width_ns(const struct cells *cells)
{
	return cells->shift ? UINT64_C(1) << cells->shift : 0;
}
