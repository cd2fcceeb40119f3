#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/clock.h"

/* When it was last written, on the wall clock. */
static inline uint64_t file_changed_ns(const struct stat *status)
{
	return status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec;
}

/* Appends a whole file, such as one in /proc. A NUL follows, which `size` does not count. */
int file_read(const char *path, struct buffer *out);

/* Likewise, but gives -EFBIG once `out` holds more than `most` bytes. */
int file_read_at_most(const char *path, size_t most, struct buffer *out);
int file_read_rest(int fd, size_t most, struct buffer *out);

/* Whether it is another user's symbolic link in a folder like /tmp, which is unsafe to follow. */
bool file_is_planted_link(const char *path);

/* Whether it is a device or the like, to be written in place. False for such an unsafe link. */
bool file_is_special(const char *path);

/* Returns 0 or a negative errno. */
int file_write_all(int fd, const void *bytes, size_t size);
