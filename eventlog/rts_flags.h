/* What decides which flags a GHC runtime can still be given. EVENT_RTS_SETUP stores these numbers.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The runtime's RtsOptsEnabledEnum, which -rtsopts sets. */
enum ghc_rtsopts {
	RTSOPTS_NONE,
	RTSOPTS_IGNORE,
	RTSOPTS_IGNORE_ALL,
	RTSOPTS_SOME,
	RTSOPTS_ALL,
	RTSOPTS_UNKNOWN,
};

/* What the program's owner has already chosen about its garbage collection. */
enum gc_choice {
	GC_CHOSE_COLLECTOR = 1 << 0,    /* --nonmoving-gc, -xn, --copying-gc, -c or -w */
	GC_CHOSE_THREADS = 1 << 1,      /* -qg or -qn */
	GC_CHOSE_IDLE = 1 << 2,         /* -Iw or -I0 */
	GC_CHOSE_HEAP_SIZE = 1 << 3,    /* -H, which makes the nursery vary */
	GC_CHOSE_CENSUS = 1 << 4,       /* -h, which forces major collections */
	GC_CHOSE_CAPABILITIES = 1 << 5, /* setNumCapabilities, which overrides -N */
};

/* The choice that one flag makes, or 0. Seven bytes of a longer flag are enough. */
uint32_t rts_flag_choice(const char *flag, size_t length);
