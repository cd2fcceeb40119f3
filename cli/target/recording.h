/* A target's events. Each int here is an exit status, already complained of. */
#pragma once

#include <stdatomic.h>
#include <stdio.h>

#include "cli/target/target.h"

struct recording_opts {
	const char *name; /* of the output */
	int fd;           /* if below 0, the file `name` is made once there is something to write */
	uint64_t length_ns;      /* of a live target: only the coming period */
	bool past;               /* of a live target: what it has kept, up to now */
	const atomic_bool *stop; /* ends it in order; may be NULL */
	/* Of a live target: gets the bytes in place of a file, and may keep their buffer. */
	int (*take)(struct recording_opts *opts, struct buffer *bytes);
	FILE *compressed; /* into `fd`, if the name asks for that; target_record() closes it */
};

int target_record(struct target *target, struct recording_opts *opts);

/* For a command that reads a log: a live TARGET is first recorded to a temporary file. */
#define FOR_OPTION(option) .options[option] = {"for", FOR_HELP, "TIME"}

/* As input_open(), for any TARGET. A live one gives what it has kept, unless FOR_OPTION is given.
 */
int target_open_input(const char *text, unsigned kinds, const struct invocation *invocation,
		      int for_option, struct input *input);
