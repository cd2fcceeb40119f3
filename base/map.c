#include "base/map.h"

#include <stdlib.h>

static bool grow(struct map *map)
{
	struct map grown = {.capacity = map->capacity ? 2 * map->capacity : 16,
			    .count = map->count};

	grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return false;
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

void map_finish(struct map *map)
{
	free(map->slots);
	*map = (struct map){0};
}
