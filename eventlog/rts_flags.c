#include "eventlog/rts_flags.h"

#include <string.h>

#include "base/macros.h"

uint32_t rts_flag_choice(const char *flag, size_t length)
{
	static const struct {
		const char *prefix;
		enum gc_choice choice;
	} flags[] = {
		{"--nonmo", GC_CHOSE_COLLECTOR}, {"-xn", GC_CHOSE_COLLECTOR},
		{"--copyi", GC_CHOSE_COLLECTOR}, {"-c", GC_CHOSE_COLLECTOR},
		{"-w", GC_CHOSE_COLLECTOR},      {"-qg", GC_CHOSE_THREADS},
		{"-qn", GC_CHOSE_THREADS},       {"-Iw", GC_CHOSE_IDLE},
		{"-H", GC_CHOSE_HEAP_SIZE},      {"-h", GC_CHOSE_CENSUS},
	};

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		if (!strncmp(flag, flags[i].prefix, strlen(flags[i].prefix)))
			return flags[i].choice;
	}
	return !strncmp(flag, "-I0", 3) && 2 + strspn(flag + 2, "0.") == length ? GC_CHOSE_IDLE : 0;
}
