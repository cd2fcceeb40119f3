/*
 * Every event and segment, in chunks of time. The least important chunks are dropped. A segment
 * is stored in the latest chunk that it overlaps; if none is left, only a long one is kept.
 */
#pragma once

#include "eventlog/event.h"
#include "report/html/timeline/segment.h"

struct detail_chunk {
	uint64_t number, from_ns, to_ns;
	uint64_t rank;           /* the lowest are kept */
	struct buffer events;    /* laid out as a batch */
	struct buffer segments;  /* of struct segment */
	struct buffer survivors; /* of uint32_t: which of those may outlive the chunk */
};

struct long_segments {
	uint64_t least_ns; /* all that are this long are here, or in a chunk */
	struct buffer segments;
};

struct detail {
	struct detail_chunk open;
	struct buffer held, spare; /* of struct detail_chunk; `held` in time order */
	struct long_segments longs[SEGMENT_ARROW];
	bool failed;
};

static inline size_t detail_count(const struct detail *detail)
{
	return BUFFER_COUNT(&detail->held, struct detail_chunk);
}

static inline struct detail_chunk *detail_at(const struct detail *detail, size_t index)
{
	return BUFFER_ITEMS(&detail->held, struct detail_chunk) + index;
}

/* Moves the open chunk to `held`, and opens the next. */
void detail_close(struct detail *detail, uint64_t now_ns);

/* Asks the next trim to keep the chunks near a segment. A lower `rank`, from 1, goes first. */
void detail_want(struct detail *detail, uint64_t from_ns, uint64_t to_ns, uint64_t rank);

/* Drops chunks until all but the `recent` latest fit in `size` bytes. Returns what those take. */
size_t detail_trim(struct detail *detail, size_t size, size_t recent);

bool detail_overlaps(const struct detail *detail, uint64_t from_ns, uint64_t to_ns);
void detail_finish(struct detail *detail);
