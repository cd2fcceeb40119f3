/* Walks the stacks in what stack_copier.bpf.c has copied: C first, and Haskell where that ends. */
#pragma once

#include "collector/probes/stack_copier.h"
#include "collector/samples/unwinder.h"
#include "collector/stream.h"

#define CACHED_INFO_TABLES 4096

/* One process's. Zeroed, with the first three set, means empty. */
struct copied_stacks {
	struct unwinder *unwinder;
	int memory_fd; /* of /proc/PID/mem, from which only code and constants are read */
	bool has_log;  /* it says when the runtime collects garbage */

	struct haskell_memory memory;
	const struct copied_sample *sample;
	struct cached_bytes {
		uint64_t address, size, words[2];
	} cache[CACHED_INFO_TABLES];
};

/* Returns the event's thread, Haskell thread and flags. */
struct stack_sample_fields copied_stacks_walk(struct copied_stacks *stacks,
					      const struct copied_sample *sample,
					      struct unwound_stack *out);
