#include "report/html/cells.h"

#include <string.h>

static uint64_t time_of(const void *item)
{
	return *(const uint64_t *)item;
}

static void widen(struct cells *cells, const struct cell_type *type)
{
	uint8_t *kept = cells->items.bytes, *end = kept + cells->items.size;

	cells->shift++;
	for (const uint8_t *next = kept + type->size; next < end; next += type->size) {
		if (cells_share_one(cells, time_of(kept), time_of(next)))
			type->merge(kept, next);
		else
			memmove(kept += type->size, next, type->size);
	}
	cells->items.size = kept + type->size - cells->items.bytes;
}

void cells_add(struct cells *cells, const struct cell_type *type, const void *item)
{
	struct buffer *items = &cells->items;
	void *last = cells_last_at(cells, type, time_of(item));

	if (last) {
		type->merge(last, item);
		return;
	}
	buffer_append(items, item, type->size);
	while (items->size > type->limit * type->size)
		widen(cells, type);
}

int cells_write(struct json *json, const char *key, const struct cells *cells,
		const struct cell_type *type)
{
	const uint64_t *numbers = BUFFER_ITEMS(&cells->items, uint64_t);
	const size_t width = type->size / sizeof(uint64_t);
	struct buffer packed = {.failed = cells->items.failed};

	for (size_t i = 0; i < BUFFER_COUNT(&cells->items, uint64_t); i++)
		packed_add(&packed, numbers[i] - (i && i % width == 0 ? numbers[i - width] : 0));

	int size = (int)packed.size;

	return json_packed_finish(json, key, &packed) ? -ENOMEM : size;
}
