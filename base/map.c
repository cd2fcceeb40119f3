#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/huge_pages.h"

static bool grow(struct map *map)
{
	struct map grown = {.capacity = map->capacity ? 2 * map->capacity : 16,
			    .count = map->count};

	grown.slots = huge_pages_malloc(grown.capacity * sizeof(*grown.slots));
	if (!grown.slots)
		return false;
	memset(grown.slots, 0, grown.capacity * sizeof(*grown.slots));
	for (size_t i = 0; i < map->capacity; i++) {
		if (map->slots[i].value)
			*map_slot_for(&grown, map->slots[i].key) = map->slots[i];
	}
	free(map->slots);
	*map = grown;
	return true;
}

bool map_put(struct map *map, uint64_t key, void *value)
{
	if (2 * map->count >= map->capacity && !grow(map))
		return false;

	struct map_slot *slot = map_slot_for(map, key);

	map->count += !slot->value;
	*slot = (struct map_slot){key, value};
	return true;
}

void map_remove(struct map *map, uint64_t key)
{
	struct map_slot *slot = map->capacity ? map_slot_for(map, key) : NULL;

	if (!slot || !slot->value)
		return;

	/* Close the gap, so that no probe stops short of its key. */
	size_t mask = map->capacity - 1;
	size_t gap = slot - map->slots;

	for (size_t at = (gap + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		if (((at - hash_mix(map->slots[at].key)) & mask) >= ((at - gap) & mask)) {
			map->slots[gap] = map->slots[at];
			gap = at;
		}
	}
	map->slots[gap] = (struct map_slot){0};
	map->count--;
}

void *map_next(const struct map *map, size_t *cursor)
{
	while (*cursor < map->capacity) {
		void *value = map->slots[(*cursor)++].value;

		if (value)
			return value;
	}
	return NULL;
}

size_t map_next_many(const struct map *map, size_t *cursor, struct map_slot *out, size_t most)
{
	size_t count = 0, at = *cursor;

	/* The processor cannot predict which slots are free, so the loop has no branch on that. */
	for (; at < map->capacity && count < most; at++) {
		out[count] = map->slots[at];
		count += map->slots[at].value != NULL;
	}
	*cursor = at;
	return count;
}

void map_finish(struct map *map)
{
	free(map->slots);
	*map = (struct map){0};
}
