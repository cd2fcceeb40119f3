#pragma once

#include "base/buffer.h"

/* Appends a whole file, such as one in /proc. A NUL follows, which `size` does not count. */
int file_read(const char *path, struct buffer *out);
