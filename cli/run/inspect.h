/* What can be known of a program before it runs, if the library cannot be preloaded into it. */
#pragma once

#include "collector/ghc/options.h"

struct inspection {
	bool is_static, is_haskell;
	bool can_log;
};

/* `fd` is an executable. Only a static one is inspected further. */
struct inspection inspect_file(int fd);

/*
 * Whether a static GHC program takes +RTS among its arguments, which only its runtime can tell.
 * If so, notes the options that are built into it. None of its Haskell code runs.
 */
bool inspect_runtime(const char *path, struct ghc_options *options);

/* Whether it also accepts the options that -rtsopts=some refuses. */
bool inspect_takes_all_options(const char *path);
