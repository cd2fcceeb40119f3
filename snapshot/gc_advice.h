/* A flag that should make garbage collection cheaper. */
#pragma once

#include <stdint.h>

enum gc_remedy {
	GC_FEWER_CAPABILITIES, /* -N */
	GC_FEWER_THREADS,      /* -qn */
	GC_SEQUENTIAL,         /* -qg */
	GC_LARGER_NURSERY,     /* -A */
	GC_NONMOVING,          /* --nonmoving-gc */
	GC_SELDOM_IDLE,        /* -Iw */
	GC_NEVER_IDLE,         /* -I0 */
};

struct gc_advice {
	enum gc_remedy remedy;
	uint32_t amount; /* the flag's number: CPUs, MiB or seconds */
};
