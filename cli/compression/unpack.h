/* Gives the plain bytes of a compressed input. Functions report their errors, and return a status.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What was wrong with a compressed file. All before the fault is there. */
struct unpack_fault {
	bool is_cut;
	uint64_t damaged_bytes; /* compressed ones */
};

static inline bool unpack_has_fault(const struct unpack_fault *fault)
{
	return fault->is_cut || fault->damaged_bytes;
}

/*
 * If the regular file is compressed, replaces `fd` with a plain, temporary copy: a log's reader
 * must seek. A fault is no failure: it is reported, and added to `fault`.
 */
int unpack_file(const char *name, int *fd, struct unpack_fault *fault);

/* Replaces `fd`, of which `head` has been read, with a socket that has the plain bytes as they
 * come. */
int unpack_stream(const char *name, int *fd, const void *head, size_t head_size);
