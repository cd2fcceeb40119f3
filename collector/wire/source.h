/* An eventlog that arrives on a socket, in a pipe or at the end of a file, as a source. */
#pragma once

#include <stdatomic.h>

#include "base/macros.h"
#include "collector/source.h"
#include "collector/wire/byte_source.h"

struct wire_source_opts {
	struct byte_source input; /* taken, even on failure; its endpoint is copied */
	struct {
		const void *bytes;
		size_t size;
	} head; /* what has been read from it already */

	/*
	 * With TIME_NEVER the source never ends, and passes events on promptly. Otherwise it holds
	 * events for as long as memory allows, and ends after this long. With 0 it ends when the
	 * writer closes.
	 */
	uint64_t length_ns;
	const atomic_bool *stop; /* exhausts it early; may be NULL */

	bool foreign_clock;                     /* as for collector_create() */
	const uint64_t *_Atomic *clock_zero_ns; /* as in struct wire_log */
	void (*say)(const char *format, ...) PRINTF_LIKE(1, 2);
};

int wire_source_create(const struct wire_source_opts *opts, struct source **out);
