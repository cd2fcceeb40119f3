#include "base/huge_pages.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

static atomic_bool allowed;

void huge_pages_allow(void)
{
	atomic_store_explicit(&allowed, true, memory_order_relaxed);
}

bool huge_pages_are_allowed(void)
{
	return atomic_load_explicit(&allowed, memory_order_relaxed);
}

void *huge_pages_malloc(size_t size)
{
	void *memory;

	if (size < HUGE_PAGE_BYTES || !huge_pages_are_allowed())
		return malloc(size);
	if (posix_memalign(&memory, HUGE_PAGE_BYTES, size))
		return NULL;
	madvise(memory, size, MADV_HUGEPAGE);
	return memory;
}
