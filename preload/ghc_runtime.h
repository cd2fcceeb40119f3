/* What a GHC runtime that is starting up in this process was built to do and was told to do. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "collector/ghc/memory.h"
#include "collector/ghc/options.h"

struct ghc_runtime {
	enum ghc_rtsopts rtsopts;
	bool can_log, has_haskell_main;
	struct ghc_options options; /* the user's */
	const uint64_t *clock_zero; /* its variable, which a forked child clears; or NULL */
	uintptr_t bss_start, bss_end;
};

/*
 * Finds a runtime that has taken its configuration, within the last `reach` bytes of the .bss of
 * any loaded object. `environment` is the true value of GHCRTS, or NULL.
 */
bool ghc_runtime_find(size_t reach, const char *environment, struct ghc_runtime *runtime);

/* Sets `fd`, or else `pid`, so that this process can read itself. Returns 0 or a negative errno. */
int ghc_runtime_open_memory(struct ghc_process *process);
