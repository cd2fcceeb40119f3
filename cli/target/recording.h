/* A target's events. Each int here is an exit status, already complained of. */
#pragma once

#include <stdatomic.h>

#include "cli/target/target.h"

struct recording_opts {
	const char *name; /* of the output */
	int fd;           /* if below 0, the file `name` is made once there is something to write */
	uint64_t length_ns;      /* of a live target: only the coming period */
	bool past;               /* of a live target: what it has kept, up to now */
	const atomic_bool *stop; /* ends it in order; may be NULL */
};

int target_record(struct target *target, struct recording_opts *opts);

/*
 * As input_open(), for any TARGET. A live one is first recorded to a temporary file: the coming
 * period if `length_ns` is not 0, and otherwise what it has kept.
 */
int target_open_input(const char *text, unsigned kinds, uint64_t length_ns, struct input *input);
