/*
 * Every event and stretch, in chunks of time, of which those that matter least are dropped.
 * A stretch lies in the latest chunk that it overlaps. Of those that overlap none, the longest
 * stay.
 */
#pragma once

#include "analyzer/page/timeline/stretch.h"
#include "collector/event.h"

struct chunk {
	uint64_t number, from_ns, to_ns;
	uint64_t rank;           /* the lowest are kept */
	struct buffer events;    /* laid out as a batch */
	struct buffer stretches; /* of struct stretch */
	struct buffer notable;   /* of uint32_t: which of those may outlive the chunk */
};

struct long_stretches {
	uint64_t least_ns; /* all that are this long are here, or in a chunk */
	struct buffer stretches;
};

struct detail {
	struct chunk open;
	struct buffer held, spare; /* of struct chunk; `held` in time order */
	struct long_stretches longs[STRETCH_ARROW];
	bool failed;
};

static inline size_t detail_count(const struct detail *detail)
{
	return BUFFER_COUNT(&detail->held, struct chunk);
}

static inline struct chunk *detail_at(const struct detail *detail, size_t index)
{
	return BUFFER_ITEMS(&detail->held, struct chunk) + index;
}

/* Holds the open chunk, and opens the next. */
void detail_close(struct detail *detail, uint64_t now_ns);

/* Asks for the chunks round a stretch until the next trim. A lower `rank`, from 1, goes first. */
void detail_want(struct detail *detail, uint64_t from_ns, uint64_t to_ns, uint64_t rank);

/* Drops chunks until all but the `spared` latest fit in `size` bytes. Returns what those take. */
size_t detail_trim(struct detail *detail, size_t size, size_t spared);

bool detail_overlaps(const struct detail *detail, uint64_t from_ns, uint64_t to_ns);
void detail_finish(struct detail *detail);
