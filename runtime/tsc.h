/* The processor's time stamp counter, which stamps the per-CPU rings. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether it runs at one rate, and the kernel keeps its own time by it. Reads a file. */
bool tsc_is_reliable(void);

/* Whether the kernel has since chosen another clock. False if we can no longer tell. */
bool tsc_was_demoted(void);

static inline uint64_t tsc_read(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

/* Not before the instructions that precede it have finished. */
static inline uint64_t tsc_read_ordered(void)
{
#ifdef __x86_64__
	__builtin_ia32_lfence();
#endif
	return tsc_read();
}
