/* A hash map from integers to pointers that are not NULL. Zeroed means empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_slot {
	uint64_t key;
	void *value; /* NULL in a free slot */
};

struct map {
	struct map_slot *slots;
	size_t capacity; /* 0, or a power of two that is at least twice `count` */
	size_t count;
};

#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t hash_mix(uint64_t value)
{
	unsigned __int128 product = (unsigned __int128)value * HASH_FACTOR;

	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* Where the search for a key starts. The map has slots. */
static inline const struct map_slot *map_home(const struct map *map, uint64_t key)
{
	return &map->slots[hash_mix(key) & (map->capacity - 1)];
}

/* The slot that holds the key, or the free one where it would go. The map has slots. */
static inline struct map_slot *map_slot_for(const struct map *map, uint64_t key)
{
	for (size_t at = hash_mix(key);; at++) {
		struct map_slot *slot = &map->slots[at & (map->capacity - 1)];

		if (slot->key == key || !slot->value)
			return slot;
	}
}

static inline void *map_get(const struct map *map, uint64_t key)
{
	return map->capacity ? map_slot_for(map, key)->value : NULL;
}

/* Adds or replaces. False when memory runs out. */
bool map_put(struct map *map, uint64_t key, void *value);
void map_remove(struct map *map, uint64_t key);

/* The next value, or NULL. Start with *cursor at 0, and do not change the map meanwhile. */
void *map_next(const struct map *map, size_t *cursor);

/* The same, for up to `most` slots at once. Returns how many. Quicker for a large map. */
size_t map_next_many(const struct map *map, size_t *cursor, struct map_slot *out, size_t most);

void map_finish(struct map *map);
