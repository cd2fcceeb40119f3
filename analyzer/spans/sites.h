/* Sites, and the events that name them: native spans, cache hits, counters and marks. */
#pragma once

#include "analyzer/state.h"
#include "base/bytes.h"

enum gauge_kind {
	GAUGE_COUNTER,
	GAUGE_MARK
};

void sites_on_definition(struct analyzer *analyzer, const struct event *event);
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

/* The site that an event names, with its label set. NULL when memory runs out. */
static inline struct site *sites_get_labelled(struct analyzer *analyzer, const struct event *event)
{
	uint32_t number = load_be32(event->payload + 4);
	struct site *site = sites_find(analyzer, number);

	if (likely(site && site->key.label && !site->key.subscript))
		return site;
	return sites_resolve(analyzer, number);
}

/* A span of a folded site has ended. Enough of them earn it a name, if one is left. */
void site_warm(struct analyzer *analyzer, struct site *site, uint64_t length_ns);

void gauges_on_counter(struct analyzer *analyzer, const struct event *event);
void gauges_on_resident(struct analyzer *analyzer, uint64_t bytes);
void gauges_on_mark(struct analyzer *analyzer, const struct event *event);
void gauges_on_marker(struct analyzer *analyzer, struct strview text);

void gauges_drain(struct analyzer *analyzer);
void native_finish(struct analyzer *analyzer);
