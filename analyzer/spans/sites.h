/* Sites: the places in native code that events name by number. */
#pragma once

#include "analyzer/state.h"

void sites_on_definition(struct analyzer *analyzer, struct site_fields site);
struct site *sites_resolve(struct analyzer *analyzer, uint32_t number);

/* NULL if it has not been defined. */
static inline struct site *sites_find(const struct analyzer *analyzer, uint32_t number)
{
	return number < BUFFER_COUNT(&analyzer->sites, struct site *)
		       ? BUFFER_ITEMS(&analyzer->sites, struct site *)[number]
		       : NULL;
}

/* Defines it if need be, with its number for a name. NULL when memory runs out. */
struct site *sites_get(struct analyzer *analyzer, uint32_t number);

/* The same, with its label set. NULL when memory runs out. */
static inline struct site *sites_get_labelled(struct analyzer *analyzer, uint32_t number)
{
	struct site *site = sites_find(analyzer, number);

	if (likely(site && site->key.label && !site->key.subscript))
		return site;
	return sites_resolve(analyzer, number);
}

/* A span of a folded site has ended. After enough of them, the site gets a label of its own. */
void site_warm(struct analyzer *analyzer, struct site *site, uint64_t length_ns);

void sites_finish(struct analyzer *analyzer);
