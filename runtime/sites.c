#include "runtime/sites.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "base/macros.h"
#include "base/pages.h"

/* Any thread adds to it, and nothing is ever changed or removed. */
static struct site_table {
	_Atomic uint32_t count;
	_Atomic uint32_t arena_used;
	const struct site_copy *by_id[SITE_LIMIT];
	_Atomic uint16_t by_hash[2 * SITE_LIMIT]; /* open addressing; 0 is empty */
	_Alignas(struct site_copy) char arena[4 << 20];
} * table;

/* Takes `amount` from a counter that must not pass `limit`. */
static bool claim(_Atomic uint32_t *counter, uint32_t amount, uint32_t limit, uint32_t *start)
{
	*start = atomic_load_explicit(counter, memory_order_relaxed);
	while (*start + amount <= limit)
		if (atomic_compare_exchange_weak_explicit(counter, start, *start + amount,
							  memory_order_relaxed,
							  memory_order_relaxed))
			return true;
	return false;
}

/* Returns the copy's number, or 0 if there is no room. */
static uint16_t site_copy(const struct evtap_site *site)
{
	uint32_t size = sizeof(struct site_copy) + ((site->size + 3) & ~3u);
	uint32_t offset;
	uint32_t id;

	if (site->size > SITE_STRINGS_MAX ||
	    !claim(&table->arena_used, size, sizeof(table->arena), &offset) ||
	    !claim(&table->count, 1, SITE_LIMIT, &id))
		return 0;

	struct site_copy *copy = (void *)(table->arena + offset);

	copy->line = site->line;
	copy->size = site->size;
	memcpy(copy->strings, site->strings, site->size);
	table->by_id[id] = copy;
	return id;
}

int sites_init(void)
{
	static const char overflow[] = "(other sites)\0\0";
	void *memory = pages_reserve(sizeof(*table));

	if (!memory)
		return -errno;
	table = memory;
	atomic_init(&table->count, SITE_OVERFLOW);
	site_copy(&(struct evtap_site){.strings = overflow, .size = sizeof(overflow)});
	return 0;
}

uint32_t site_intern(const struct evtap_site *site)
{
	uint32_t hash = site->line * 0x9e3779b1u;
	uint16_t mine = 0;

	for (uint32_t i = 0; i < site->size; i++)
		hash = (hash ^ (uint8_t)site->strings[i]) * 0x01000193u;
	for (hash ^= hash >> 15;; hash++) {
		_Atomic uint16_t *slot = &table->by_hash[hash % ARRAY_SIZE(table->by_hash)];
		/* Pairs with the exchange below: whoever sees a number sees its copy. */
		uint16_t id = atomic_load_explicit(slot, memory_order_acquire);

		if (!id) {
			mine = mine ? mine : site_copy(site);
			if (!mine)
				return SITE_OVERFLOW;
			if (atomic_compare_exchange_strong_explicit(
				    slot, &id, mine, memory_order_acq_rel, memory_order_acquire))
				return mine;
		}

		const struct site_copy *known = table->by_id[id];

		if (known->line == site->line && known->size == site->size &&
		    memcmp(known->strings, site->strings, site->size) == 0)
			return id;
	}
}

const struct site_copy *site_get(uint32_t id)
{
	return table->by_id[id];
}
