/*
 * Our copies of the program's sites, which outlive a dlclose() of the code that they came from.
 * Equal sites share a number, so loading a library again and again uses no more of them.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "runtime/abi.h"

#define SITE_BITS 16
#define SITE_LIMIT (1u << SITE_BITS)
#define SITE_OVERFLOW 1 /* shared by all that find no room */
#define SITE_STRINGS_MAX 8192
#define SITE_ARENA_BYTES (4u << 20)

struct site_copy {
	uint32_t line;
	uint32_t size;
	char strings[SITE_STRINGS_MAX]; /* as in struct evtap_site. The arena has only `size` of
					   them */
};

/* Any thread of the family adds to it, and nothing is ever changed or removed. */
struct site_table {
	_Atomic uint32_t count;
	_Atomic uint32_t arena_used;
	_Atomic uint32_t offsets[SITE_LIMIT];     /* in `arena`, by number */
	_Atomic uint16_t by_hash[2 * SITE_LIMIT]; /* open addressing; 0 is empty */
	atomic_uchar muted[SITE_LIMIT]; /* the collector sets these for what is filtered out */
	_Alignas(struct site_copy) char arena[SITE_ARENA_BYTES + sizeof(struct site_copy)];
};

/* Once, on zeroed memory. */
void sites_init(struct site_table *table);

/* The site's number, never 0. Sites that find no room share one. Lock-free. */
uint32_t site_intern(struct site_table *table, const struct evtap_site *site);

/* Gives a valid copy, whatever the table holds. */
void site_read(const struct site_table *table, uint32_t id, struct site_copy *out);
