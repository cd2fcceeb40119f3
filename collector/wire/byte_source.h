/* Bytes from a socket, a pipe or a growing file, whose writer may go and be followed by another. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "collector/wire/endpoint.h"

/* The owner fills in the first three. The pointers must outlive it. */
struct byte_source {
	int fd;                          /* -1 while a socket is not connected */
	const struct endpoint *endpoint; /* NULL unless it is a socket */
	const char *path;                /* of a file or a FIFO; NULL for stdin */

	bool is_file, dialing;
	int dial_err; /* why the latest attempt failed */
	size_t attempts;
	uint64_t dialed_ns;
	uint8_t tail[32]; /* the last bytes read; if they change, the file was rewritten */
	size_t tail_size;
};

void byte_source_init(struct byte_source *input);
void byte_source_finish(struct byte_source *input);

/*
 * Never waits. Returns how many bytes it read, or -EAGAIN if there are none now. Returns 0 when the
 * writer has closed: later bytes come from a new writer.
 */
ssize_t byte_source_read(struct byte_source *input, uint8_t *bytes, size_t size);

/* Waits until a read may give something. */
void byte_source_wait(const struct byte_source *input, int timeout_ms);
