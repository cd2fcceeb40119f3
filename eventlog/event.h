/*
 * The one event type. Whatever the source, an event is an eventlog event: a type, a time and a
 * big-endian payload. What GHC has no event for has a type of ours.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/names.h"
#include "eventlog/schema.h"

/* The capability of GHC's global buffer, and of native events. */
#define CAP_NONE 0xffff

#define EVENT_PAYLOAD_MAX 0xffff

/* This many bytes past any payload's end may be read; they mean nothing. */
#define EVENT_OVERREAD 64

struct event {
	uint64_t time_ns;
	uint16_t type;
	uint16_t cap;
	uint32_t size; /* of the payload, which may be shorter or longer than in our GHC */
	uint8_t payload[];
};

/* Events in time order, back to back. A batch holds its payloads, so it can change threads. */
struct event_batch {
	uint8_t *bytes;
	size_t size;
	size_t count;
	uint64_t *offsets; /* where each event lies in its file; NULL unless asked for */
};

static inline size_t event_stride(size_t payload_size)
{
	return sizeof(struct event) + ((payload_size + 7) & ~(size_t)7);
}

static inline const struct event *event_next(const struct event *event)
{
	return (const void *)((const uint8_t *)event + event_stride(event->size));
}

/* An empty batch may have no bytes to add to. */
static inline const struct event *event_batch_end(const struct event_batch *batch)
{
	return (const void *)(batch->size ? batch->bytes + batch->size : batch->bytes);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here */
#define event_batch_for_each(name, batch)                                                          \
	for (const struct event *name = (const void *)(batch)->bytes,                              \
				*name##_end = event_batch_end(batch);                              \
	     (name) < name##_end; (name) = event_next(name))
/* NOLINTEND(bugprone-macro-parentheses) */

/* False for the events in which evtap describes a trace, which `events` does not count. */
static inline bool event_is_traced(uint16_t type)
{
	return type < EVENT_FORMAT_VERSION || (type >= EVENT_SPAN_BEGIN && type < EVENT_RESIDENT) ||
	       (type >= EVENT_NATIVE_STATE && type < EVENT_CODE_OBJECT);
}

#include "eventlog/fields.h"

/* If the event tells the wall clock, sets what that read at time 0. */
static inline void event_read_wall_clock(const struct event *event, uint64_t *unix_ns_at_zero)
{
	if (event->type == EVENT_WALL_CLOCK && event_is_whole(event))
		*unix_ns_at_zero = as_wall_clock(event).seconds * NS_PER_S +
				   as_wall_clock(event).nanoseconds - event->time_ns;
}

/* In either of GHC's layouts. False if the event is too short. */
bool event_read_census(const struct event *event, struct nonmoving_census_fields *out);

/* A sample's stack: `depth` cost centres, or as many as the event has room for. */
static inline struct strview event_stack(struct strview rest, size_t depth)
{
	return (struct strview){rest.bytes, 4 * min_u64(depth, rest.size / 4)};
}

/* A cost centre of a sample's stack, which starts with the innermost. */
static inline uint32_t event_stack_frame(struct strview stack, size_t index)
{
	return load_be32((const uint8_t *)stack.bytes + 4 * index);
}

/* Adds an event to a buffer that is laid out as a batch. A text that is too long is cut. */
void event_add(struct buffer *events, uint64_t time_ns, uint16_t cap, struct payload payload);

/* The same, from raw bytes. Returns the payload, which is zeroed if `payload` is NULL. */
uint8_t *event_append(struct buffer *events, struct event head, const void *payload);
