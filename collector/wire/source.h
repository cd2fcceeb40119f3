/* An eventlog that arrives on a socket, in a pipe or at the end of a file, as a source. */
#pragma once

#include <stdatomic.h>

#include "base/macros.h"
#include "collector/source.h"
#include "collector/wire/byte_source.h"

struct wire_source_opts {
	struct byte_source input; /* becomes the source's, even on failure */
	struct {
		const void *bytes;
		size_t size;
	} head; /* what has been read from it already */

	/*
	 * TIME_NEVER follows it for good, and passes events on promptly. Otherwise they wait for as
	 * long as memory allows, and it is exhausted after this long, or if 0 when the writer goes.
	 */
	uint64_t length_ns;
	const atomic_bool *stop; /* exhausts it early; may be NULL */

	bool foreign_clock;                     /* as for collector_create() */
	const uint64_t *_Atomic *clock_zero_ns; /* as in struct wire_log */
	void (*say)(const char *format, ...) PRINTF_LIKE(1, 2);
};

int wire_source_create(const struct wire_source_opts *opts, struct source **out);
