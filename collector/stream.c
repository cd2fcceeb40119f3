#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "collector/stream_state.h"
#include "eventlog/arguments.h"

/* Events decoded between two checks for room in `entries`. */
#define DECODE_RUN 512

/* After a burst, a stream gives back all but this much of its spare room. */
#define SPARE_BYTES (512 * 1024)

/* Frees what the merge has taken, once that is at least half, so that each byte moves once. */
static void compact(struct stream *stream)
{
	size_t waiting = stream_waiting(stream), first = stream->decoded;

	if (stream->taken < waiting)
		return;
	buffer_drop_front(&stream->entries, stream->taken * sizeof(struct stream_entry));
	stream->taken = 0;

	struct stream_entry *entries = BUFFER_ITEMS(&stream->entries, struct stream_entry);

	for (size_t i = 0; i < waiting; i++)
		first = min_u64(first, entries[i].at);
	for (size_t i = 0; i < waiting; i++)
		entries[i].at -= first;
	buffer_drop_front(&stream->bytes, first);
	stream->decoded -= first;
}

uint8_t *stream_reserve(struct stream *stream, size_t size)
{
	compact(stream);
	if (!stream->taken && stream->bytes.size + size < SPARE_BYTES / 2) {
		buffer_trim(&stream->bytes, SPARE_BYTES);
		buffer_trim(&stream->entries, SPARE_BYTES);
	}
	if (stream->bytes.size + size > UINT32_MAX)
		return NULL;
	return buffer_reserve(&stream->bytes, size + EVENT_OVERREAD);
}

/* Adds an entry, before the last few if they are later. `entries` has room for it. */
static void add_entry(struct stream *stream, struct stream_entry entry)
{
	struct stream_entry *entries = BUFFER_ITEMS(&stream->entries, struct stream_entry);
	size_t at = BUFFER_COUNT(&stream->entries, struct stream_entry);
	const size_t first = at - min_u64(stream_waiting(stream), STREAM_REORDER_DEPTH);

	for (; at > first && entries[at - 1].time_ns > entry.time_ns; at--)
		entries[at] = entries[at - 1];
	entries[at] = entry;
	stream->entries.size += sizeof(entry);
	stream->last_ns = max_u64(stream->last_ns, entry.time_ns);
}

/* How to find the length of an event of one type, with no branch. */
struct framing {
	uint16_t type;
	uint16_t head;         /* 0 if this framing is not in use */
	uint16_t fixed_length; /* of the head, and of the payload if its size is fixed */
	uint16_t size_mask;    /* all ones if the head gives the payload's size */
};

/*
 * Decodes the usual events: whole, in time order, and of a type that `framings` has. It stops at
 * any other, or after DECODE_RUN. Fixed and variable sizes alternate in an order that the processor
 * cannot predict, so the loop has no branch on that.
 */
static void decode_usual(struct stream *stream, const struct framing *framings,
			 struct stream_entry *first)
{
	const uint8_t *bytes = stream->bytes.bytes;
	const uint64_t base = stream->offset - stream->decoded, shift_ns = stream->time_offset_ns;
	const uint64_t latest_ns = min_u64(stream->latest_ns, INT64_MAX / 2) + shift_ns;
	const size_t end = stream->bytes.size;
	size_t at = stream->decoded;
	uint64_t last_ns = stream->last_ns;
	struct stream_entry *entry = first;

	if ((int64_t)(last_ns - shift_ns) < (int64_t)stream->earliest_ns || (int64_t)latest_ns < 0)
		return;
	for (; entry < first + DECODE_RUN; entry++) {
		const struct framing *framing = &framings[bytes[at + 1]];
		const uint64_t time_ns = load_be64(bytes + at + 2) + shift_ns;
		const size_t head = framing->head, fixed_end = at + framing->fixed_length;
		const size_t after =
			fixed_end + (load_be16(bytes + at + WIRE_FIXED_HEAD) & framing->size_mask);
		const uint16_t type = load_be16(bytes + at);

		if (unlikely(type != framing->type || !head || after > end || time_ns < last_ns ||
			     time_ns > latest_ns))
			break;
		*entry = (struct stream_entry){time_ns, base + at, at + head, type,
					       after - at - head};
		last_ns = time_ns;
		at = after;
	}
	stream->entries.size += (entry - first) * sizeof(*entry);
	stream->decoded = at;
	stream->offset = base + at;
	stream->last_ns = last_ns;
}

/* Decodes one event of any kind, and adds its type to `framings`. `entries` has room for it. */
static enum frame_status decode_one(struct stream *stream, struct framing *framings)
{
	uint8_t *at = stream->bytes.bytes + stream->decoded;
	struct frame frame;
	enum frame_status status =
		format_frame(stream->format, at, stream->bytes.size - stream->decoded, &frame);

	if (status != FRAME_WHOLE)
		return status;

	uint64_t time_ns = load_be64(at + 2);

	if (time_ns < stream->earliest_ns || time_ns > stream->latest_ns)
		return FRAME_UNDECLARED;
	time_ns += stream->time_offset_ns;

	bool has_arguments = event_has_arguments(frame.type);
	size_t size = has_arguments ? event_hide_arguments(frame.type, at + frame.head, frame.size)
				    : frame.size;

	if (frame.type != EVENT_BLOCK_MARKER)
		add_entry(stream,
			  (struct stream_entry){(int64_t)time_ns < 0 ? 0 : time_ns, stream->offset,
						stream->decoded + frame.head, frame.type, size});
	stream->decoded += frame.head + frame.size;
	stream->offset += frame.head + frame.size;

	/* These always come this way. GHC can state a wrong size for an info table. */
	if (frame.type == EVENT_BLOCK_MARKER || frame.type == EVENT_INFO_TABLE || has_arguments)
		return FRAME_WHOLE;
	if (frame.head == WIRE_VARIABLE_HEAD)
		framings[at[1]] = (struct framing){frame.type, frame.head, frame.head, UINT16_MAX};
	else if (frame.head + frame.size <= UINT16_MAX)
		framings[at[1]] = (struct framing){frame.type, frame.head, frame.head + frame.size};
	return FRAME_WHOLE;
}

int stream_decode(struct stream *stream, size_t size)
{
	struct framing framings[UINT8_MAX + 1] = {0}; /* by the low byte of the type */

	stream->bytes.size += size;
	/* decode_usual() looks at one head past the end. */
	memset(stream->bytes.bytes + stream->bytes.size, 0, WIRE_VARIABLE_HEAD);
	for (;;) {
		void *room = buffer_reserve(&stream->entries,
					    (DECODE_RUN + 1) * sizeof(struct stream_entry));

		if (!room)
			return -ENOMEM;
		decode_usual(stream, framings, room);

		enum frame_status status = decode_one(stream, framings);

		if (status == FRAME_PARTIAL)
			return 0;
		if (status == FRAME_UNDECLARED) {
			if (load_be16(stream->bytes.bytes + stream->decoded) != EVENT_END_OF_DATA ||
			    stream->bytes.size - stream->decoded > 2)
				return -EBADMSG;
			stream_drop_partial(stream);
			return 0;
		}
	}
}

/* Finds out from the newest entries whether the capability is in a collection. */
static void follow_gc(struct stream *stream, size_t older)
{
	const struct stream_entry *entries = BUFFER_ITEMS(&stream->entries, struct stream_entry);

	older -= min_u64(older - stream->taken, STREAM_REORDER_DEPTH);
	for (size_t i = BUFFER_COUNT(&stream->entries, struct stream_entry); i-- > older;) {
		switch (entries[i].type) {
		case EVENT_REQUEST_SEQ_GC:
		case EVENT_REQUEST_PAR_GC:
		case EVENT_GC_START:
			stream->gc_since_ns = entries[i].time_ns;
			return;
		case EVENT_GC_END:
		case EVENT_RUN_THREAD:
			stream->gc_since_ns = TIME_NEVER;
			return;
		default:
			break;
		}
	}
}

int stream_commit(struct stream *stream, size_t size)
{
	size_t older = BUFFER_COUNT(&stream->entries, struct stream_entry);
	int err = stream_decode(stream, size);

	if (stream->cap != CAP_NONE)
		follow_gc(stream, older);
	if (err == -EBADMSG && stream_inject_damage(stream, stream_drop_partial(stream)))
		return -ENOMEM;
	return err;
}

int stream_append(struct stream *stream, const void *bytes, size_t size)
{
	uint8_t *room = stream_reserve(stream, size);

	if (!room)
		return -ENOMEM;
	if (size)
		memcpy(room, bytes, size);
	return stream_commit(stream, size);
}

int stream_inject(struct stream *stream, uint16_t type, uint64_t time_ns, const void *payload,
		  size_t size)
{
	size = min_u64(size, EVENT_PAYLOAD_MAX);
	if (!stream_reserve(stream, size) ||
	    !buffer_reserve(&stream->entries, sizeof(struct stream_entry)))
		return -ENOMEM;

	uint8_t *at = stream->bytes.bytes + stream->decoded;

	add_entry(stream,
		  (struct stream_entry){time_ns, stream->offset, stream->decoded, type, size});
	if (stream->bytes.size > stream->decoded)
		memmove(at + size, at, stream->bytes.size - stream->decoded);
	if (size)
		memcpy(at, payload, size);
	stream->bytes.size += size;
	stream->decoded += size;
	return 0;
}

int stream_inject_loss(struct stream *stream, uint64_t time_ns, enum loss_cause cause,
		       uint32_t thread, uint64_t events, uint64_t bytes)
{
	stream->gc_since_ns = TIME_NEVER;
	return stream_add(stream, time_ns, PAYLOAD(lost, cause, thread, events, bytes));
}

int stream_inject_damage(struct stream *stream, uint64_t size)
{
	char text[96];
	int length =
		snprintf(text, sizeof(text), "skipped %" PRIu64 " damaged bytes at offset %" PRIu64,
			 size, stream->offset);
	int err = stream_inject_loss(stream, stream->last_ns, LOSS_DAMAGE, 0, 0, size);

	return err ? err : stream_inject(stream, EVENT_NOTICE, stream->last_ns, text, length);
}

size_t stream_drop_partial(struct stream *stream)
{
	size_t size = stream->bytes.size - stream->decoded;

	stream->bytes.size = stream->decoded;
	return size;
}

void stream_set_time_offset(struct stream *stream, int64_t offset_ns)
{
	stream->time_offset_ns = offset_ns;
}

uint64_t stream_unsettled_since(const struct stream *stream)
{
	size_t partial = stream->bytes.size - stream->decoded;
	uint64_t since_ns = partial ? stream->last_ns : TIME_NEVER;

	if (partial >= WIRE_FIXED_HEAD)
		since_ns = load_be64(stream->bytes.bytes + stream->decoded + 2) +
			   stream->time_offset_ns;
	return min_u64(since_ns, stream->gc_since_ns);
}

size_t stream_backlog(const struct stream *stream)
{
	const struct stream_entry *entries = BUFFER_ITEMS(&stream->entries, struct stream_entry);

	return stream_waiting(stream) ? stream->bytes.size - entries[stream->taken].at : 0;
}
