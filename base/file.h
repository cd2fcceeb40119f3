#pragma once

#include "base/buffer.h"

/* Appends a whole file, such as one in /proc. A NUL follows, which `size` does not count. */
int file_read(const char *path, struct buffer *out);

/* Returns 0 or a negative errno. */
int file_write_all(int fd, const void *bytes, size_t size);
