/*
 * One of the runtime's buffers, on its way into a stream. The front of each block is taken from
 * memory while the block is open, and the rest from the flushed block, which also checks the front.
 */
#pragma once

#include "collector/stream.h"

/* How long a writer that is in the middle of something holds the watermark back. */
#define GHC_HOLD_NS UINT64_C(200000000)

/* Offsets count from the first byte of a block's marker. Times are the merge's, except `lap`. */
struct ghc_cap_reader {
	struct stream *stream;
	uint16_t cap;
	int64_t time_offset_ns;
	uint64_t floor_ns;  /* what is still to come was written after this */
	bool runtime_is_up; /* the global buffer has told of the runtime's start, but not of its end
			     */

	/* What has been taken from the open block. */
	uint64_t lap; /* identifies the block: the runtime's time in its marker */
	size_t taken; /* up to an event's end; 0 if we have not begun a block */
	size_t events;
	size_t summed; /* `taken`, or one less if the last byte may not have been stored */
	uint64_t digest;
	bool broken; /* the flushed block may never come */

	/* Used by the source: a block that it saw in memory, when, and the feed's length then. */
	uint64_t met_lap, met_ns, met_feed_end;
	uint64_t flushing_since_ns; /* 0 while it has an open block */
};

/* A flushed block, while its bytes arrive. */
struct ghc_block {
	uint64_t lap, closed_at; /* in the runtime's time */
	size_t size, at;
	size_t taken, summed; /* the reader's, if it was reading this block */
	uint64_t digest;
	bool damaged;
	bool ends_log; /* since GHC 9.2 the end marker lies inside the last block */
};

/* A checksum of bytes that lie at `offset`. Those of a block's pieces add up to the block's. */
uint64_t ghc_digest(const uint8_t *bytes, size_t size, size_t offset);

void ghc_cap_reader_begin(struct ghc_cap_reader *reader, uint64_t lap);

/*
 * Takes the whole events in bytes that were read from memory, from offset `summed` on. Unless
 * `all_stored`, the last byte may be stale. Returns 1 if no byte is left, 0 if some are, -EBADMSG
 * if they are not events, or -ENOMEM.
 */
int ghc_cap_reader_take(struct ghc_cap_reader *reader, const uint8_t *bytes, size_t size,
			bool all_stored, uint64_t now_ns);

/* Starts on a flushed block of this reader. */
struct ghc_block ghc_cap_reader_open_block(const struct ghc_cap_reader *reader,
					   const uint8_t *marker);

/* The block's next bytes. They do not pass its end. */
int ghc_cap_reader_write(struct ghc_cap_reader *reader, struct ghc_block *block,
			 const uint8_t *bytes, size_t size);

/* The rest of the block will not come. The whole of it held `events`. */
int ghc_cap_reader_lose(struct ghc_cap_reader *reader, struct ghc_block *block, size_t events);

/* An unknown number of its blocks will not come, nor the rest of one that it is in. */
int ghc_cap_reader_break(struct ghc_cap_reader *reader);

/* Returns -EILSEQ if what was taken from memory is not what the block holds. */
int ghc_cap_reader_close_block(struct ghc_cap_reader *reader, const struct ghc_block *block);

/* No event of this reader that is earlier than this will come. */
uint64_t ghc_cap_reader_watermark(const struct ghc_cap_reader *reader);
