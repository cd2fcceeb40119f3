/* The open spans that a value pairs with their ends. Each is a request in the events. */
#pragma once

#include <urcu/list.h>

#include "base/buffer.h"
#include "base/map.h"

struct pair_key {
	uint32_t process, site;
	uint64_t value;
};

struct open_pair {
	struct pair_key key;
	uint32_t id, thread;
	uint64_t start_ns;
	struct open_pair *same_hash;
	struct cds_list_head by_age;
};

/* Zeroed means empty. */
struct pairs {
	struct map by_hash;
	struct cds_list_head by_age;
	struct buffer free_ids; /* of uint32_t */
	uint32_t count;
};

/* Each is NULL if there is none. The second gives the oldest for NULL. */
struct open_pair *pairs_find(const struct pairs *pairs, struct pair_key key);
struct open_pair *pairs_next(const struct pairs *pairs, const struct open_pair *pair);

/* Gives it an id, from 1 to the most that have been open. NULL when memory runs out. */
struct open_pair *pairs_add(struct pairs *pairs, struct pair_key key);
void pairs_remove(struct pairs *pairs, struct open_pair *pair);
void pairs_finish(struct pairs *pairs);
