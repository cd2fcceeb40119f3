#pragma once

#include <stddef.h>
#include <sys/mman.h>

/* Zeroed memory that becomes resident a small page at a time. NULL, with errno set, on failure. */
static inline void *pages_reserve(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}
