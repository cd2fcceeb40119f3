#include "runtime/sites.h"

#include <string.h>

#include "base/macros.h"

#define COPY_HEAD offsetof(struct site_copy, strings)

/* Takes `amount` from a counter that must not pass `limit`. */
static bool claim(_Atomic uint32_t *counter, uint32_t amount, uint32_t limit, uint32_t *start)
{
	*start = atomic_load_explicit(counter, memory_order_relaxed);
	while (*start <= limit - amount)
		if (atomic_compare_exchange_weak_explicit(counter, start, *start + amount,
							  memory_order_relaxed,
							  memory_order_relaxed))
			return true;
	return false;
}

/* Another process may have written the offset, so it is kept inside the arena. */
static struct site_copy *copy_at(const struct site_table *table, uint32_t offset)
{
	return (void *)(table->arena + (offset % SITE_ARENA_BYTES & ~3u));
}

static const struct site_copy *copy_of(const struct site_table *table, uint32_t id)
{
	return copy_at(table, atomic_load_explicit(&table->offsets[id], memory_order_relaxed));
}

/* Returns the copy's number, or 0 if there is no room. */
static uint16_t site_add(struct site_table *table, const struct evtap_site *site)
{
	uint32_t offset, id;

	if (site->size > SITE_STRINGS_MAX ||
	    !claim(&table->arena_used, COPY_HEAD + ((site->size + 3) & ~3u), SITE_ARENA_BYTES,
		   &offset) ||
	    !claim(&table->count, 1, SITE_LIMIT, &id))
		return 0;

	struct site_copy *copy = copy_at(table, offset);

	copy->line = site->line;
	copy->size = site->size;
	memcpy(copy->strings, site->strings, site->size);
	atomic_store_explicit(&table->offsets[id], offset, memory_order_relaxed);
	return id;
}

void sites_init(struct site_table *table)
{
	static const char overflow[] = "(other sites)\0\0";

	atomic_init(&table->count, SITE_OVERFLOW);
	site_add(table, &(struct evtap_site){.strings = overflow, .size = sizeof(overflow)});
}

uint32_t site_intern(struct site_table *table, const struct evtap_site *site)
{
	uint32_t hash = site->line * 0x9e3779b1u;
	uint16_t mine = 0;

	for (uint32_t i = 0; i < site->size; i++)
		hash = (hash ^ (uint8_t)site->strings[i]) * 0x01000193u;
	hash ^= hash >> 15;
	for (uint32_t step = 0; step < SITE_LIMIT && site->size <= SITE_STRINGS_MAX; step++) {
		_Atomic uint16_t *slot =
			&table->by_hash[(hash + step) % ARRAY_SIZE(table->by_hash)];
		/* Pairs with the exchange below: whoever sees a number sees its copy. */
		uint16_t id = atomic_load_explicit(slot, memory_order_acquire);

		if (!id) {
			mine = mine ? mine : site_add(table, site);
			if (!mine)
				break;
			if (atomic_compare_exchange_strong_explicit(
				    slot, &id, mine, memory_order_acq_rel, memory_order_acquire))
				return mine;
		}

		const struct site_copy *known = copy_of(table, id);

		if (known->line == site->line && known->size == site->size &&
		    memcmp(known->strings, site->strings, site->size) == 0)
			return id;
	}
	return SITE_OVERFLOW;
}

void site_read(const struct site_table *table, uint32_t id, struct site_copy *out)
{
	const volatile struct site_copy *copy = copy_of(table, id % SITE_LIMIT);

	out->line = copy->line;
	out->size = min_u64(copy->size, SITE_STRINGS_MAX);
	memcpy(out->strings, (const char *)copy->strings, out->size);
}
