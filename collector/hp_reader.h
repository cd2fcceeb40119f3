/* Reads the .hp file that GHC writes under +RTS -h, into the events that +RTS -l would give. */
#pragma once

#include "eventlog/event.h"

/* Zeroed means at the file's start. */
struct hp_reader {
	struct buffer line; /* the part of the current line that has been read */
	uint64_t line_bytes, line_count, time_ns;
	uint64_t bad_lines, censuses_left_out;
	bool has_job, in_sample, has_sample;
	bool skipping; /* the rest of a damaged sample */
};

/*
 * Both append to `events`, laid out as a batch, and return 0 or -ENOMEM. Damage and a cut are no
 * errors: they come as EVENT_LOST.
 */
int hp_reader_feed(struct hp_reader *reader, const char *bytes, size_t size, struct buffer *events);
int hp_reader_end(struct hp_reader *reader, struct buffer *events);

void hp_reader_finish(struct hp_reader *reader);
