/*
 * The decoder. A stream takes the eventlog bytes of one capability or ring, in pieces of any
 * size, and holds their events until the merge takes them. Events that are a little out of order
 * are put right, and block markers are dropped. A stream belongs to its merge's thread.
 */
#pragma once

#include "eventlog/format.h"

struct stream;

/* Room for `size` more bytes; NULL when memory runs out. */
uint8_t *stream_reserve(struct stream *stream, size_t size);

/*
 * Decodes `size` bytes written at stream_reserve(). They may end inside an event. Returns 0,
 * -ENOMEM, or -EBADMSG at an undeclared type: the bytes from there on are dropped and become an
 * EVENT_LOST, and the next commit must start at an event.
 */
int stream_commit(struct stream *stream, size_t size);

/* The two above, with a copy between. */
int stream_append(struct stream *stream, const void *bytes, size_t size);

/*
 * Adds one event of ours, of any type, whatever the stream's format. `time_ns` is in the merge's
 * time base. It may come between the two halves of another event.
 */
int stream_inject(struct stream *stream, uint16_t type, uint64_t time_ns, const void *payload,
		  size_t size);

/* The same, for a PAYLOAD(). */
static ALWAYS_INLINE int stream_add(struct stream *stream, uint64_t time_ns, struct payload payload)
{
	if (!payload.text.size)
		return stream_inject(stream, payload.type, time_ns, payload.head,
				     payload.head_size);

	uint8_t bytes[payload_size(&payload) + 1];

	return stream_inject(stream, payload.type, time_ns, bytes,
			     payload_store(bytes, &payload) - bytes);
}

int stream_inject_loss(struct stream *stream, uint64_t time_ns, enum loss_cause cause,
		       uint32_t thread, uint64_t events, uint64_t bytes);

/* Forgets an event whose end will never come. Returns how many bytes it had. */
size_t stream_drop_partial(struct stream *stream);

/* What to add to the times in bytes committed from now on, to get the merge's time base. */
void stream_set_time_offset(struct stream *stream, int64_t offset_ns);

/*
 * The earliest time that the stream's next event can have, if its writer is in the middle of
 * something: a half-written event, or a collection, whose start and end GHC back-dates.
 * Otherwise TIME_NEVER. The source decides for how long to honour it.
 */
uint64_t stream_unsettled_since(const struct stream *stream);

/* Bytes that wait for the merge. */
size_t stream_backlog(const struct stream *stream);
