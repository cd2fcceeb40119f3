/* Capabilities, collections and the heap. */
#pragma once

#include "analyzer/state.h"

struct cap *caps_add(struct analyzer *analyzer, uint16_t number);

static inline size_t caps_slots(const struct analyzer *analyzer)
{
	return BUFFER_COUNT(&analyzer->caps, struct cap *);
}

/* NULL when memory runs out. */
static inline struct cap *caps_get(struct analyzer *analyzer, uint16_t number)
{
	uint16_t slot = number + 1;
	struct cap **caps = BUFFER_ITEMS(&analyzer->caps, struct cap *);

	return likely(slot < caps_slots(analyzer) && caps[slot]) ? caps[slot]
								 : caps_add(analyzer, number);
}

void gc_on_end(struct analyzer *analyzer, struct cap *cap);

/* Takes the events about collections, the heap and sparks, and ignores others. */
void gc_on_event(struct analyzer *analyzer, struct cap *cap, const struct event *event);

void gc_tell_unfinished(struct analyzer *analyzer);
void gc_drain(struct analyzer *analyzer);
void gc_finish(struct analyzer *analyzer);
