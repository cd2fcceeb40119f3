/*
 * The file that a GHC runtime logs to, as a feed, while it grows. Each buffer's blocks have a
 * cursor, and the one that is earliest in time goes next, so memory does not depend on the file.
 */
#pragma once

#include <stdatomic.h>

#include "collector/ghc/source.h"

/* Shared with a process that punches holes in the file. The offsets are those of blocks. */
struct ghc_file_marks {
	_Atomic uint64_t read_to;    /* by the feed, which needs nothing before it */
	_Atomic uint64_t dropped_to; /* by the other, before it punches what was not read */
	_Atomic uint64_t dropped_ns; /* when the last block that it dropped was closed */
};

/* Takes the descriptor, even on failure. The header must be whole. `marks` may be NULL. */
int ghc_file_create(int fd, struct ghc_file_marks *marks, struct ghc_feed **out);

struct ghc_file_block {
	uint64_t end; /* which the file may not have reached yet */
	uint64_t opened_ns, closed_ns;
	uint16_t cap;
	uint8_t marker[WIRE_MARKER_SIZE];
};

/* Returns 0; -EAGAIN if no whole marker is there yet; -ENODATA at the end marker; or -EBADMSG. */
int ghc_file_read_block(int fd, uint64_t offset, struct ghc_file_block *out);
