/* Makes a static GHC program take heap censuses, and discards its .hp file. */
#pragma once

#include <sys/types.h>

#include "collector/ghc/options.h"

/* Zeroed means that evtap asks for no censuses. */
struct census_setup {
	char interval[GHC_INTERVAL_BYTES]; /* the runtime's option; may be empty */
	char link[NAME_MAX + 1];           /* a link to a device, named as the .hp file would be */
};

/* Complains if it cannot be done. `name` is the last part of the program's argv[0]. */
void census_prepare(struct census_setup *census, const char *path, const char *name,
		    const struct ghc_options *options, uint64_t interval_ns);

/* Removes the link, once the program has opened it or has ended. `pid` is 0 if it never ran. */
void census_tidy(const struct census_setup *census, pid_t pid);
