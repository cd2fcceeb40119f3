/* A line on a terminal's stderr that shows how far long work has come. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	const char *name;
	uint64_t due_ns;
	bool shown;
};

struct progress progress_begin(const char *name);
void progress_show(struct progress *progress, uint64_t done_bytes, uint64_t total_bytes /* or 0 */);
void progress_end(struct progress *progress);

/* Turns it off, for a command that draws on the terminal. */
void progress_silence(void);
