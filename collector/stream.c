#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "collector/stream_state.h"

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

/* Moves the newest entry back past those that are later. */
static NOINLINE void reorder(struct stream *stream, struct stream_entry *entry)
{
	struct stream_entry *first = BUFFER_ITEMS(&stream->entries, struct stream_entry);
	struct stream_entry moved = *entry;

	first += stream->taken;
	if (entry - first > STREAM_REORDER_DEPTH)
		first = entry - STREAM_REORDER_DEPTH;
	for (; entry > first && entry[-1].time_ns > moved.time_ns; entry--)
		*entry = entry[-1];
	*entry = moved;
}

/* Returns FRAME_WHOLE if it stopped only because it had done DECODE_RUN events. */
static enum frame_status decode_run(struct stream *stream, struct stream_entry *first)
{
	const struct format format = *stream->format;
	const uint8_t *bytes = stream->bytes.bytes;
	const uint64_t earliest_ns = stream->earliest_ns,
		       range_ns = stream->latest_ns - earliest_ns;
	const uint64_t base = stream->offset - stream->decoded;
	const int64_t shift_ns = stream->time_offset_ns;
	const size_t end = stream->bytes.size;
	size_t at = stream->decoded;
	uint64_t last_ns = stream->last_ns;
	struct stream_entry *entry = first;
	enum frame_status status;
	struct frame frame;

	while ((status = format_frame(&format, bytes + at, end - at, &frame)) == FRAME_WHOLE) {
		uint64_t time_ns = load_be64(bytes + at + 2);

		if (unlikely(time_ns - earliest_ns > range_ns)) {
			status = FRAME_UNDECLARED;
			break;
		}
		time_ns += shift_ns;
		if (unlikely((int64_t)time_ns < 0))
			time_ns = 0;
		*entry = (struct stream_entry){time_ns, base + at, at + frame.head, frame.type,
					       frame.size};
		at += frame.head + frame.size;
		if (unlikely(frame.type == EVENT_BLOCK_MARKER))
			continue;
		if (unlikely(time_ns < last_ns))
			reorder(stream, entry);
		else
			last_ns = time_ns;
		if (++entry == first + DECODE_RUN)
			break;
	}
	stream->entries.size += (entry - first) * sizeof(*entry);
	stream->decoded = at;
	stream->offset = base + at;
	stream->last_ns = last_ns;
	return status;
}

int stream_decode(struct stream *stream, size_t size)
{
	stream->bytes.size += size;
	for (;;) {
		void *room =
			buffer_reserve(&stream->entries, DECODE_RUN * sizeof(struct stream_entry));

		if (!room)
			return -ENOMEM;

		enum frame_status status = decode_run(stream, room);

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
	if (!stream_reserve(stream, size))
		return -ENOMEM;

	struct stream_entry entry = {time_ns, stream->offset, stream->decoded, type, size};
	struct stream_entry *added = buffer_append(&stream->entries, &entry, sizeof(entry));
	uint8_t *at = stream->bytes.bytes + stream->decoded;

	if (!added)
		return -ENOMEM;
	memmove(at + size, at, stream->bytes.size - stream->decoded);
	if (size)
		memcpy(at, payload, size);
	stream->bytes.size += size;
	stream->decoded += size;
	reorder(stream, added);
	stream->last_ns = max_u64(stream->last_ns, time_ns);
	return 0;
}

int stream_inject_loss(struct stream *stream, uint64_t time_ns, enum loss_cause cause,
		       uint32_t thread, uint64_t events, uint64_t bytes)
{
	uint8_t payload[EVENT_LOST_SIZE];

	event_put_loss(payload, cause, thread, events, bytes);
	stream->gc_since_ns = TIME_NEVER;
	return stream_inject(stream, EVENT_LOST, time_ns, payload, sizeof(payload));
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
