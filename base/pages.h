/* Memory that is mapped for the life of the process. None of this calls malloc(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed memory that becomes resident a small page at a time. NULL, with errno set, on failure. */
void *pages_reserve(size_t size);

/* The same, of the start of a file that other processes map too. With no file, forks share it. */
void *pages_share(int fd, size_t size);

/* Whether either of those gave the address. */
bool pages_are_ours(uintptr_t address);

/* The size, or less if that would be a large part of a limit on the address space. */
size_t pages_affordable(size_t size);
