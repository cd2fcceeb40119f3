/*
 * Events in three or four bytes each, without loss. Both sides remember recent events in a table.
 * An entry names a slot of it, the time since the last event, and whatever differs from that slot.
 */
#pragma once

#include "eventlog/event.h"

#define PACKING_SLOT_BITS 11

/* Of an event that a slot holds: its head, and the front of its payload. */
#define PACKING_WORDS 8

/* What an event can take besides its payload, with the bytes that are touched past its end. */
#define PACKING_OVERHEAD 64

/* Zeroed where a run of entries starts, on both sides. */
struct packing {
	uint64_t slots[1 << PACKING_SLOT_BITS][PACKING_WORDS];
	uint64_t time_ns;
};

/*
 * Takes events off the front of `events` for as long as they fit before `end`, and returns where
 * their entries stop. An event that is earlier than the one before it gets that one's time.
 */
uint8_t *packing_put(struct packing *packing, struct event_batch *events, uint8_t *at,
		     const uint8_t *end);

uint64_t packing_next_ns(const struct packing *packing, const uint8_t *at);

/* Reads one entry. `event` has room for any payload. */
const uint8_t *packing_take(struct packing *packing, const uint8_t *at, struct event *event);
