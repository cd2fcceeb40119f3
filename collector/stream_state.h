/* The inside of a stream, for the merge and for sources that the merge pulls from. */
#pragma once

#include "base/buffer.h"
#include "collector/stream.h"

/* How many places an event can be moved back, to where its time says it belongs. */
#define STREAM_REORDER_DEPTH 64

struct stream_entry {
	uint64_t time_ns;
	uint64_t offset; /* of the event, in its file */
	uint32_t at;     /* of the payload, in `bytes` */
	uint16_t type;
	uint16_t size;
};

struct stream {
	const struct format *format;
	uint16_t cap;
	bool closed;

	struct buffer bytes; /* those from `decoded` on are the start of an event */
	size_t decoded;
	uint64_t offset;       /* of the byte at `decoded`, in its file */
	struct buffer entries; /* in time order; the merge has had the first `taken` */
	size_t taken;

	int64_t time_offset_ns;
	uint64_t earliest_ns, latest_ns; /* a time outside these marks the bytes as garbage */
	uint64_t last_ns;                /* of the latest event */
	uint64_t gc_since_ns;            /* TIME_NEVER outside a collection */

	/* If set, the merge calls it for more bytes. It clears itself when there are no more. */
	void (*refill)(struct stream *stream);
	void *refill_context;
};

static inline size_t stream_waiting(const struct stream *stream)
{
	return BUFFER_COUNT(&stream->entries, struct stream_entry) - stream->taken;
}

/* As stream_commit(), but after -EBADMSG the bad bytes are still there, as a partial event. */
int stream_decode(struct stream *stream, size_t size);

/* Records that `size` bytes from the stream's offset on were skipped. */
int stream_inject_damage(struct stream *stream, uint64_t size);
