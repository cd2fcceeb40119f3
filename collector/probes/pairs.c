#include "collector/probes/pairs.h"

#include <stdlib.h>
#include <string.h>

static uint64_t hash_of(struct pair_key key)
{
	return hash_mix((uint64_t)key.process << 32 | key.site) ^ key.value;
}

struct open_pair *pairs_find(const struct pairs *pairs, struct pair_key key)
{
	struct open_pair *pair = map_get(&pairs->by_hash, hash_of(key));

	while (pair && memcmp(&pair->key, &key, sizeof(key)) != 0)
		pair = pair->same_hash;
	return pair;
}

struct open_pair *pairs_next(const struct pairs *pairs, const struct open_pair *pair)
{
	struct cds_list_head *next = pair ? pair->by_age.next : pairs->by_age.next;

	return pairs->count && next != &pairs->by_age ? container_of(next, struct open_pair, by_age)
						      : NULL;
}

struct open_pair *pairs_add(struct pairs *pairs, struct pair_key key)
{
	struct open_pair *pair = malloc(sizeof(*pair));
	struct open_pair *same_hash = map_get(&pairs->by_hash, hash_of(key));

	if (!pair || pairs->free_ids.failed || !map_put(&pairs->by_hash, hash_of(key), pair)) {
		free(pair);
		return NULL;
	}
	if (!pairs->count)
		CDS_INIT_LIST_HEAD(&pairs->by_age);
	*pair = (struct open_pair){key, ++pairs->count, .same_hash = same_hash};
	if (pairs->free_ids.size) {
		pairs->free_ids.size -= sizeof(pair->id);
		memcpy(&pair->id, buffer_end(&pairs->free_ids), sizeof(pair->id));
	}
	cds_list_add_tail(&pair->by_age, &pairs->by_age);
	return pair;
}

void pairs_remove(struct pairs *pairs, struct open_pair *pair)
{
	struct map_slot *slot = map_slot_for(&pairs->by_hash, hash_of(pair->key));
	struct open_pair *before = slot->value;

	if (before != pair) {
		while (before->same_hash != pair)
			before = before->same_hash;
		before->same_hash = pair->same_hash;
	} else if (pair->same_hash) {
		slot->value = pair->same_hash;
	} else {
		map_remove(&pairs->by_hash, slot->key);
	}
	cds_list_del(&pair->by_age);
	buffer_append(&pairs->free_ids, &pair->id, sizeof(pair->id));
	pairs->count--;
	free(pair);
}

void pairs_finish(struct pairs *pairs)
{
	for (struct open_pair *pair = pairs_next(pairs, NULL), *next; pair; pair = next) {
		next = pairs_next(pairs, pair);
		free(pair);
	}
	map_finish(&pairs->by_hash);
	buffer_finish(&pairs->free_ids);
}
