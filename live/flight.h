/*
 * The flight recorder: an analyzer's most recent events, packed into a ring of blocks. Every so
 * often a checkpoint comes between them, from which a replay can start.
 */
#pragma once

#include "analyzer/analyzer.h"

#define FLIGHT_BYTES_LEAST (3 * 68 * 1024)

/* It belongs to the analyzer's thread. Zeroed, with `analyzer` set, it is off. */
struct flight {
	struct analyzer *analyzer;
	uint64_t size_bytes;
	struct packing *packing; /* NULL until the first checkpoint */
	struct buffer blocks;    /* of struct filled_block: the ring, oldest first */
	struct buffer lent;      /* of struct block *: out of the ring, but still in a clip */
	uint64_t until_checkpoint_bytes;
	bool has_wrapped;
};

/* A stretch of the recorder's events, which stays as it is. It may go to another thread. */
struct clip {
	struct buffer blocks;
	uint64_t start_ns; /* of its checkpoint */
};

/* 0 turns it off. */
void flight_resize(struct flight *flight, uint64_t size_bytes);

/* Every clip must be finished first. */
void flight_finish(struct flight *flight);

/* Comes before the analyzer is fed the batch, which may be empty. */
void flight_feed(struct flight *flight, const struct event_batch *batch);

/* The earliest time from which it can replay, or TIME_NEVER. */
uint64_t flight_since_ns(const struct flight *flight);

/*
 * All since the last checkpoint at or before `from_ns`, or else since the first. Returns -ENODATA
 * if there is nothing, and -EBUSY while earlier clips hold too much memory.
 */
int flight_clip(struct flight *flight, uint64_t from_ns, struct clip *out);

void clip_finish(struct clip *clip);

struct clip_reader;

/* With `consume`, it lets go of the clip's memory as it passes. NULL when memory runs out. */
struct clip_reader *clip_reader_create(struct clip *clip, bool consume);
void clip_reader_destroy(struct clip_reader *reader);

/* The next events before that time: the first checkpoint, then no other. False if there are none.
 */
bool clip_read(struct clip_reader *reader, uint64_t before_ns, struct event_batch *batch);
