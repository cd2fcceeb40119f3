/*
 * A bounded list of items in time order. Each is kept until there are too many; from then on,
 * those in one cell of time are merged, and the cells double as needed.
 */
#pragma once

#include "report/html/part.h"

struct cell_type {
	size_t size; /* of an item, which starts with its time as a uint64_t */
	size_t limit;
	void (*merge)(void *earlier, const void *later); /* may keep either time */
};

/* Zeroed means empty. */
struct cells {
	struct buffer items;
	unsigned shift; /* a cell is 2 to this power nanoseconds long; 0 while all items are kept */
};

static inline bool cells_share_one(const struct cells *cells, uint64_t a_ns, uint64_t b_ns)
{
	return !((a_ns ^ b_ns) >> cells->shift);
}

/* The item that one of this time would be merged into, or NULL. */
static inline void *cells_last_at(const struct cells *cells, const struct cell_type *type,
				  uint64_t time_ns)
{
	void *last = cells->shift ? cells->items.bytes + cells->items.size - type->size : NULL;

	return last && cells_share_one(cells, *(const uint64_t *)last, time_ns) ? last : NULL;
}

void cells_add(struct cells *cells, const struct cell_type *type, const void *item);

/* 0 while all items are kept. */
static inline uint64_t cells_width_ns(const struct cells *cells)
{
	return cells->shift ? UINT64_C(1) << cells->shift : 0;
}

/*
 * Writes items that are all uint64_t as packed numbers, each time as the step from the one before.
 * Returns the packed size, or -ENOMEM.
 */
int cells_write(struct json *json, const char *key, const struct cells *cells,
		const struct cell_type *type);
