/*
 * Walks a Haskell thread's stack, in this process or in another. The layouts are those of GHC's
 * rts/include/rts/storage/, for x86-64. Nothing here allocates, or trusts what it reads.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/stacks/haskell_layout.h"

/* A deeper stack keeps its two ends, with a 0 between them. */
#define HASKELL_INNER_FRAMES 72
#define HASKELL_OUTER_FRAMES 48
#define HASKELL_FRAMES_MAX (HASKELL_INNER_FRAMES + 1 + HASKELL_OUTER_FRAMES)

/* Each returns those bytes, or NULL. They last until its next call. */
struct haskell_memory {
	const void *(*data)(struct haskell_memory *memory, uintptr_t address, size_t size);
	/* A constant of the program, at an address that may be wrong even if all else is sure. */
	const void *(*constant)(struct haskell_memory *memory, uintptr_t address, size_t size);
	/* Only from an executable mapping. */
	const void *(*code)(struct haskell_memory *memory, uintptr_t address, size_t size);
	unsigned chunks_max; /* how many of a stack's chunks a walk may look at */
};

/* Offsets in a thread (TSO), which differ by version and in a profiled build. */
struct haskell_layout {
	uint8_t cap_at, id_at, stack_at;
};

/* A piece of a stack. Its frames lie from `sp` to `end`. */
struct haskell_chunk {
	uintptr_t low, sp, end;
};

/* 0 if it cannot be read. */
uintptr_t haskell_read_word(struct haskell_memory *memory, uintptr_t address);

/* False unless `tso` has the shape of a thread that belongs to that capability. */
bool haskell_find_layout(struct haskell_memory *memory, uintptr_t tso, uintptr_t cap,
			 struct haskell_layout *out);

/* The newest chunk. While the thread runs, its `sp` is out of date. */
bool haskell_read_top(struct haskell_memory *memory, struct haskell_layout layout, uintptr_t tso,
		      struct haskell_chunk *out);

static inline bool haskell_chunk_holds(const struct haskell_chunk *chunk, uintptr_t address)
{
	return address >= chunk->low && address < chunk->end && address % sizeof(address) == 0;
}

enum haskell_start {
	START_AT_FRAME,   /* `sp` is a stopped thread's */
	START_NEAR_FRAME, /* it is the register, and a frame may be half written */
	START_IN_DOUBT,   /* it may be an earlier value of the register */
};

/*
 * Fills `frames` with return addresses, the innermost first, and returns how many. Equal neighbours
 * are one. Returns -1 if the frames do not fit the stack exactly.
 */
int haskell_walk(struct haskell_memory *memory, struct haskell_layout layout,
		 struct haskell_chunk top, enum haskell_start start,
		 uintptr_t frames[HASKELL_FRAMES_MAX]);
