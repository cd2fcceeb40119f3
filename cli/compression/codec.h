/* All that libarchive does for us. It is loaded at first need, and never runs a program. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "cli/compression/formats.h"

struct decompression {
	int fd;           /* is read from where it stands */
	const void *head; /* what has been read of it already */
	size_t head_size;
	/* Gets the plain bytes. Returns 0 or a negative errno. */
	int (*take)(void *context, const void *bytes, size_t size);
	void *context;
	uint64_t used_bytes; /* so far, of the compressed ones */
};

/*
 * Reads every member or frame. Returns 0, -ENODATA if the input is cut short, -EBADMSG if it is
 * damaged, or another negative errno, such as that of `take`. `error` then has the cause.
 */
int codec_decompress(struct decompression *job, struct error *error);

/* Whether this format can be written. Returns 0, or -ELIBACC with the cause. */
int codec_check(enum compression compression, struct error *error);

/* A stream that compresses into `fd`, and leaves that open. NULL with errno. */
FILE *codec_compress(int fd, enum compression compression);
