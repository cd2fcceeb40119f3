#include "base/region.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/huge_pages.h"
#include "base/macros.h"

#define SMALL_BLOCK_MIN 1024
#define SMALL_BLOCK_MAX (64 * 1024)

/* A region that has outgrown one huge page goes on with blocks that can have huge pages. */
static bool add_block(struct region *region, size_t least)
{
	const bool is_large = region->size >= HUGE_PAGE_BYTES && huge_pages_are_allowed();
	size_t size = is_large ? HUGE_PAGE_BYTES
			       : min_u64(region->size + SMALL_BLOCK_MIN, SMALL_BLOCK_MAX);

	size = max_u64(size, least + sizeof(void *));

	void **block = huge_pages_malloc(size);

	if (!block)
		return false;
	*block = region->newest;
	*region = (struct region){block, (char *)(block + 1), size - sizeof(void *),
				  region->size + size};
	return true;
}

void *region_allocate(struct region *region, size_t size)
{
	size += -size % sizeof(void *);
	if (size > region->room && !add_block(region, size))
		return NULL;
	region->free += size;
	region->room -= size;
	return memset(region->free - size, 0, size);
}

void region_finish(struct region *region)
{
	for (void *block; (block = region->newest); free(block))
		region->newest = *(void **)block;
	*region = (struct region){0};
}
