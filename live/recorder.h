/*
 * Turns an analyzer's events into a recording, from the present on, for a taker who may be slow.
 * What has no room meanwhile is dropped, and the recording says how much.
 */
#pragma once

#include "analyzer/analyzer.h"
#include "eventlog/writer.h"

/* So much is worth taking at once. */
#define RECORDER_PORTION (1 << 20)

struct recorder {
	struct log_writer writer; /* has no format unless it is recording */
	struct analyzer *analyzer;
	uint64_t floor_ns;
	uint64_t dropped;
	bool dropping;
	bool unbounded; /* its owner waits for the taker, so nothing is dropped */
};

void recorder_init(struct recorder *recorder, struct analyzer *analyzer);
void recorder_finish(struct recorder *recorder);

static inline bool recorder_is_on(const struct recorder *recorder)
{
	return recorder->writer.format;
}

static inline size_t recorder_waiting(const struct recorder *recorder)
{
	return recorder->writer.out.size + recorder->writer.open_bytes;
}

/* Each follows the same call on the analyzer, and does nothing if the recorder is off. */
void recorder_feed(struct recorder *recorder, const struct event_batch *batch);
void recorder_advance(struct recorder *recorder);

/*
 * Swaps the recording's next bytes for `bytes`, an empty buffer whose room is used again. With
 * `last` they end it, and the recorder is finished. Returns 0 or -ENOMEM.
 */
int recorder_take(struct recorder *recorder, bool last, struct buffer *bytes);
