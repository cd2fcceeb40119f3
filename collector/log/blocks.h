/* Finds the blocks of a saved eventlog by going from marker to marker. It skips damage. */
#pragma once

#include "eventlog/format.h"

enum extent_kind {
	EXTENT_EVENTS, /* a block without its marker, or events that stand outside any block */
	EXTENT_DAMAGE,
	EXTENT_END, /* the end marker was passed; another header may start at `start` */
	EXTENT_CUT, /* the file stops, or starts anew, with no end marker */
};

struct extent {
	uint64_t start, end;           /* offsets */
	uint64_t opened_ns, closed_ns; /* its events lie about between these; 0 if unknown */
	enum extent_kind kind;
	uint16_t cap;
	uint16_t gaps; /* the walk's count of them, up to here */
};

/* A position in the file. A copy can go on from there by itself. */
struct block_walk {
	const struct format *format;
	int fd;
	int error; /* of the first read that failed */
	uint64_t file_size, offset;
	uint64_t latest_ns; /* the latest time in a marker so far */
	uint16_t gaps;      /* counts each EXTENT_DAMAGE, and wraps */
	bool ended;         /* the last block had the end marker in it */

	/* The bytes last looked at, so that hops over small blocks share a read. */
	uint64_t window_offset;
	size_t window_size;
	uint8_t window[2048];
};

/* Reads the header at the walk's offset, and steps over it. -ENODATA if the file stops inside. */
int block_walk_read_header(struct block_walk *walk, struct format **format);

/* The next extent. Past EXTENT_END or EXTENT_CUT there is none. */
struct extent block_walk_next(struct block_walk *walk);

bool block_walk_is_at_header(struct block_walk *walk);

/* Reads at `offset`. The result is short at the file's end, and after an error. */
size_t block_walk_read(struct block_walk *walk, uint64_t offset, void *bytes, size_t size);
