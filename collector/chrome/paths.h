#pragma once

#include <stddef.h>

/*
 * If the text is a file's path, takes its "." and ".." steps out, so that a header has one name
 * however it was included. Returns the new size.
 */
size_t chrome_resolve_path(char *text, size_t size);
