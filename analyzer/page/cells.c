#include "analyzer/page/cells.h"

#include <string.h>

static bool share_a_cell(const struct cells *cells, const void *a, const void *b)
{
	return !((*(const uint64_t *)a ^ *(const uint64_t *)b) >> cells->shift);
}

static void widen(struct cells *cells, const struct cell_type *type)
{
	uint8_t *kept = cells->items.bytes, *end = kept + cells->items.size;

	cells->shift++;
	for (const uint8_t *next = kept + type->size; next < end; next += type->size) {
		if (share_a_cell(cells, kept, next))
			type->merge(kept, next);
		else
			memmove(kept += type->size, next, type->size);
	}
	cells->items.size = kept + type->size - cells->items.bytes;
}

void cells_add(struct cells *cells, const struct cell_type *type, const void *item)
{
	struct buffer *items = &cells->items;

	if (cells->shift && share_a_cell(cells, items->bytes + items->size - type->size, item)) {
		type->merge(items->bytes + items->size - type->size, item);
		return;
	}
	buffer_append(items, item, type->size);
	while (items->size > type->limit * type->size)
		widen(cells, type);
}
