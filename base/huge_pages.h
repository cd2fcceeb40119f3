/*
 * Huge pages save most of the page faults of a large table. They also change how a process uses
 * memory, so only the command allows them, and never the library in a host.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

void huge_pages_allow(void);
bool huge_pages_are_allowed(void);

/* As malloc(). If they are allowed, a size of one huge page or more gets them. */
void *huge_pages_malloc(size_t size);
