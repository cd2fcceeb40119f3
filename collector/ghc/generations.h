/* Finds the generations of a GHC process's heap by their shape. Each has a list of its threads. */
#pragma once

#include "collector/ghc/memory.h"

#define GENERATIONS_MAX 16

struct ghc_generations {
	uintptr_t at; /* of the runtime's array */
	size_t count, stride;
};

/* One generation at a moment. */
struct generation_state {
	uintptr_t first_thread;
	uint32_t collections; /* that have ended, of it and of older ones: those move its objects */
	bool is_being_collected;
};

/* Returns 0, or -ENOENT. */
int ghc_generations_find(const struct ghc_memory *memory, struct ghc_generations *out);

/* The youngest first. False if they cannot be read. */
bool ghc_generations_read(const struct ghc_process *process,
			  const struct ghc_generations *generations,
			  struct generation_state out[GENERATIONS_MAX]);

/*
 * While the non-moving collector marks, it keeps the oldest threads in lists of its own. This
 * appends each uintptr_t among the runtime's variables that points into its heap, where nothing
 * moves.
 */
void ghc_generations_list_nonmoving(const struct ghc_memory *memory, struct buffer *pointers);
