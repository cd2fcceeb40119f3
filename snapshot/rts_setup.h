/* How a GHC runtime was set up, as far as its trace tells. */
#pragma once

#include "eventlog/rts_flags.h"

/* Zero means unknown, but for `rtsopts`. A merged snapshot knows nothing. */
struct rts_setup {
	uint64_t nursery_bytes;  /* -A, for each capability */
	uint64_t max_heap_bytes; /* -M */
	uint32_t generations;
	uint16_t rtsopts;   /* enum ghc_rtsopts */
	uint16_t choices;   /* enum gc_choice */
	uint32_t cpus;      /* in its affinity mask */
	uint32_t millicpus; /* its cgroup's quota */
};
