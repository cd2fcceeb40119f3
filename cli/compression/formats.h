/* The formats of compression. An input's is told by its first bytes, an output's by its name. */
#pragma once

#include <stddef.h>

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_GZIP,
	COMPRESSION_ZSTD,
	COMPRESSION_XZ,
	COMPRESSIONS,
};

#define COMPRESSION_HEAD_BYTES 8 /* enough to tell */

enum compression compression_of_head(const void *head, size_t size);
enum compression compression_of_file(int fd);
enum compression compression_of_path(const char *path);

/* "gzip", as libarchive also calls it. */
const char *compression_name(enum compression compression);

/* The length of the path without an ending such as ".gz". */
size_t compression_stem(const char *path);
