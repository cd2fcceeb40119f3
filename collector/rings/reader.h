/* Turns one ring's records into the events of a stream. Times are CLOCK_MONOTONIC. */
#pragma once

#include "collector/rings/clock.h"
#include "collector/rings/function_names.h"
#include "collector/rings/native_threads.h"

/* What the readers of all rings share. */
struct ring_context {
	uint64_t origin_ns;
	/*
	 * The last watermark. Sites and threads are defined at this time, in a stream of their
	 * own, and every record comes out later: so a definition precedes its use on any ring.
	 */
	uint64_t floor_ns;
	struct stream *definitions;
	struct native_threads threads;
	struct function_names names;
	bool site_defined[SITE_LIMIT]; /* never, for a function that is filtered out */
};

static inline int ring_context_touch(struct ring_context *context, uint32_t tid)
{
	return native_threads_touch(&context->threads, tid, context->definitions,
				    context->floor_ns - context->origin_ns);
}

struct ring_reader {
	struct ring *ring;
	struct ring_clock *clock;
	struct stream *stream;
	uint32_t tail;     /* the next slot to read */
	uint32_t head;     /* as the source last saw it */
	uint32_t tid;      /* who wrote the slot at `tail`, unless that says otherwise */
	uint64_t last_ns;  /* of the newest event */
	uint64_t dropped;  /* how many drops have been told of */
	uint64_t stuck_ns; /* since when a writer has been at work on `tail`, or 0 */
};

/*
 * Reads about `quota` slots, fewer if it comes to the head or to a record that is still being
 * written. Returns how many, or a negative errno.
 */
int ring_reader_drain(struct ring_reader *reader, struct ring_context *context, uint32_t quota);
