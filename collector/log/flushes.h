/* When a program stood still to write its eventlog, as the markers of the blocks show. */
#pragma once

#include "base/buffer.h"

/* GHC writing a capability's full buffer to the log, while that capability waits. */
struct log_flush {
	uint64_t from_ns, to_ns;
	uint16_t cap;
};

/* Appends each struct log_flush of the log's first part. A recording of ours has none. */
int log_flushes_read(int fd, struct buffer *flushes);
