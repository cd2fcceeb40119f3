/* The eventlog's framing: its header, and the size that the header gives each type of event. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/bytes.h"
#include "base/macros.h"
#include "eventlog/event.h"

#define WIRE_FIXED_HEAD 10    /* u16 type, u64 time */
#define WIRE_VARIABLE_HEAD 12 /* and u16 payload size */
#define WIRE_EVENT_MAX (WIRE_VARIABLE_HEAD + EVENT_PAYLOAD_MAX)
#define WIRE_MARKER_SIZE 24 /* a block marker: u32 block size, u64 end time, u16 capability */

#define FORMAT_VARIABLE (-1)
#define FORMAT_UNDECLARED (-2)

struct format {
	uint32_t type_count;
	int32_t *sizes;  /* by type: the payload's size, or one of the two values above */
	uint8_t *header; /* as it was read */
	size_t header_size;
};

/*
 * Reads a header, from "hdrb" to "datb". Returns its length; 0 if more bytes are needed;
 * -EBADMSG if these bytes are no header; or -ENOMEM.
 */
ssize_t format_parse(const uint8_t *bytes, size_t size, struct format **out);

/* The format of what evtap writes itself: the latest GHC's types, and ours. */
int format_create_own(struct format **out);

void format_destroy(struct format *format);

struct declaration {
	uint16_t type;
	int32_t size;            /* or FORMAT_VARIABLE */
	const char *description; /* no C string */
	size_t description_size;
};

/* The header's entries, in its order. Start with *cursor at 0. False after the last. */
bool format_next_declaration(const struct format *format, size_t *cursor, struct declaration *out);

/* Gives stop events the statuses of every other GHC, if the log is from 7.8.2. */
void format_mend_stops(const struct format *format, struct event_batch *batch);

static inline int32_t format_payload_size(const struct format *format, uint16_t type)
{
	return type < format->type_count ? format->sizes[type] : FORMAT_UNDECLARED;
}

/* Where one event lies in the bytes that it starts. */
struct frame {
	uint16_t type;
	size_t head, size; /* the payload's offset and length */
};

enum frame_status {
	FRAME_WHOLE,
	FRAME_PARTIAL,
	FRAME_UNDECLARED, /* the end marker too: see `type` */
};

size_t format_info_table_size(const uint8_t *payload, size_t declared, size_t present);

static ALWAYS_INLINE enum frame_status format_frame(const struct format *format, const uint8_t *at,
						    size_t present, struct frame *frame)
{
	if (unlikely(present < 2))
		return FRAME_PARTIAL;
	frame->type = load_be16(at);

	int32_t size = format_payload_size(format, frame->type);

	frame->head = WIRE_FIXED_HEAD;
	frame->size = size;
	if (size < 0) {
		if (unlikely(size == FORMAT_UNDECLARED))
			return FRAME_UNDECLARED;
		if (unlikely(present < WIRE_VARIABLE_HEAD))
			return FRAME_PARTIAL;
		frame->head = WIRE_VARIABLE_HEAD;
		frame->size = load_be16(at + WIRE_FIXED_HEAD);
		if (unlikely(frame->type == EVENT_INFO_TABLE))
			frame->size = format_info_table_size(at + frame->head, frame->size,
							     present - frame->head);
	}
	return likely(frame->head + frame->size <= present) ? FRAME_WHOLE : FRAME_PARTIAL;
}

/* How many whole events these bytes start with, block markers aside. Allocates nothing. */
size_t format_count_events(const struct format *format, const uint8_t *bytes, size_t size);

struct block_marker {
	uint64_t opened_ns, closed_ns;
	uint32_t size; /* of the block, this marker included; 0 while it is open */
	uint16_t cap;
};

/* Of WIRE_MARKER_SIZE bytes, whatever type they start with. */
static inline struct block_marker wire_read_marker(const uint8_t *at)
{
	const struct block_marker_layout *fields = (const void *)(at + WIRE_FIXED_HEAD);

	return (struct block_marker){load_be64(at + 2), load_be64(fields->closed_ns),
				     load_be32(fields->size), load_be16(fields->cap)};
}

/* Each writes the head of an event, and returns where its payload goes. */
static inline uint8_t *wire_put_fixed(uint8_t *at, uint16_t type, uint64_t time_ns)
{
	return store_be64(store_be16(at, type), time_ns);
}

static inline uint8_t *wire_put_variable(uint8_t *at, uint16_t type, uint64_t time_ns,
					 uint16_t size)
{
	return store_be16(wire_put_fixed(at, type, time_ns), size);
}
