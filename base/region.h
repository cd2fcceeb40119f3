/* Memory for many small objects that are all freed together. Zeroed means empty. */
#pragma once

#include <stddef.h>

struct region {
	void *newest; /* each block starts with a pointer to the one before */
	char *free;
	size_t room, size;
};

/* Zeroed, and aligned for a pointer. NULL when memory runs out. */
void *region_allocate(struct region *region, size_t size);

void region_finish(struct region *region);
