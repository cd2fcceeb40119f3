#include "cli/compression/formats.h"

#include <string.h>
#include <unistd.h>

static const struct {
	const char *name, *suffix, *magic;
} formats[COMPRESSIONS] = {
	[COMPRESSION_NONE] = {"", ""},
	[COMPRESSION_GZIP] = {"gzip", ".gz", "\x1f\x8b"},
	[COMPRESSION_ZSTD] = {"zstd", ".zst", "\x28\xb5\x2f\xfd"},
	[COMPRESSION_XZ] = {"xz", ".xz", "\xfd\x37zXZ"},
};

enum compression compression_of_head(const void *head, size_t size)
{
	const unsigned char *bytes = head;

	for (enum compression i = COMPRESSION_GZIP; i < COMPRESSIONS; i++) {
		if (size >= strlen(formats[i].magic) &&
		    !memcmp(head, formats[i].magic, strlen(formats[i].magic)))
			return i;
	}
	/* A skippable frame, which pzstd writes first. */
	return size >= 4 && bytes[0] >> 4 == 5 && !memcmp(bytes + 1, "\x2a\x4d\x18", 3)
		       ? COMPRESSION_ZSTD
		       : COMPRESSION_NONE;
}

enum compression compression_of_file(int fd)
{
	char head[COMPRESSION_HEAD_BYTES];
	ssize_t size = pread(fd, head, sizeof(head), 0);

	return compression_of_head(head, size < 0 ? 0 : size);
}

enum compression compression_of_path(const char *path)
{
	const char *name = basename(path), *suffix = strrchr(name, '.');

	for (enum compression i = COMPRESSION_GZIP; suffix && i < COMPRESSIONS; i++) {
		if (suffix != name && !strcmp(suffix, formats[i].suffix))
			return i;
	}
	return COMPRESSION_NONE;
}

const char *compression_name(enum compression compression)
{
	return formats[compression].name;
}

size_t compression_stem(const char *path)
{
	return strlen(path) - strlen(formats[compression_of_path(path)].suffix);
}
