#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Whether the bytes hold the needle, which is not empty. Unlike memmem(), it may read a host's
 * constants: AddressSanitizer intercepts that, and takes the gaps between them for an overflow.
 */
bool search_bytes(const char *bytes, size_t size, const char *needle, size_t length);
