/* Capabilities, collections and the heap. */
#pragma once

#include "analyzer/state.h"

/* Finds the capability, or adds it. */
struct cap *caps_add(struct analyzer *analyzer, uint16_t number);

static inline size_t caps_slots(const struct analyzer *analyzer)
{
	return BUFFER_COUNT(&analyzer->caps, struct cap *);
}

/* A slot is a capability's number plus 1. NULL if the log has not named it. */
static inline struct cap *caps_at(const struct analyzer *analyzer, size_t slot)
{
	return slot < caps_slots(analyzer) ? BUFFER_ITEMS(&analyzer->caps, struct cap *)[slot]
					   : NULL;
}

/* CAP_NONE comes first. */
#define for_each_cap(name, analyzer)                                                               \
	for (struct cap * (name) = (analyzer)->first_cap; (name); (name) = (name)->next)

#define for_each_real_cap(name, analyzer)                                                          \
	for (struct cap * (name) = caps_first_real(analyzer); (name); (name) = (name)->next)

static inline struct cap *caps_first_real(const struct analyzer *analyzer)
{
	const struct cap *none = caps_at(analyzer, 0);

	return none ? none->next : analyzer->first_cap;
}

/* NULL unless caps_add() has lately been asked for it. */
static inline struct cap *caps_find_recent(const struct analyzer *analyzer, uint16_t number)
{
	struct cap *cap = analyzer->caps_seen[number % ARRAY_SIZE(analyzer->caps_seen)];

	return likely(cap && cap->number == number) ? cap : NULL;
}

/* NULL when memory runs out. */
static inline struct cap *caps_get(struct analyzer *analyzer, uint16_t number)
{
	return caps_find_recent(analyzer, number) ?: caps_add(analyzer, number);
}

/* The capability is created, disabled or enabled. */
void caps_on_change(struct analyzer *analyzer, enum event_type type, uint16_t number);

/* Brings CAP_OFF_NS up to now. Call it before the capability or tracing is switched on or off. */
void cap_settle_off(const struct analyzer *analyzer, struct cap *cap);

void gc_on_end(struct analyzer *analyzer, struct cap *cap);

/* The capability is in no collection and waits for none, whatever the log has said. */
void gc_on_resume(struct analyzer *analyzer, struct cap *cap);

/* The runtime's running totals start again: from their next values if `joined`, else from 0. */
void gc_forget_totals(struct analyzer *analyzer, bool joined);

/* For an observer of phases: takes EVENT_GC_IDLE, EVENT_GC_WORK and EVENT_GC_DONE. */
void gc_on_phase(struct analyzer *analyzer, struct cap *cap, enum event_type type);

/* Takes the other events about collections, the heap and sparks, and ignores the rest. */
void gc_on_event(struct analyzer *analyzer, struct cap *cap, const struct event *event);

void gc_tell_unfinished(struct analyzer *analyzer);
void gc_drain(struct analyzer *analyzer);
void gc_finish(struct analyzer *analyzer);
