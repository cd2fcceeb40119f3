/* Writes events as a recording, which is an eventlog. */
#pragma once

#include "base/buffer.h"
#include "eventlog/format.h"

/* Failures show in `out.failed`. */
struct log_writer {
	struct buffer out; /* whole blocks, for the caller to take away */

	struct format *format;
	struct buffer blocks; /* of struct buffer: by capability plus 1, those that are open */
	size_t open_bytes;
	uint64_t opened_ns, last_ns;
	uint16_t last_cap;
};

/* Writes the header, and the version as of `time_ns`. */
void log_writer_init(struct log_writer *writer, uint64_t time_ns);
void log_writer_finish(struct log_writer *writer);

/* An event that is earlier than one before it, or than `floor_ns`, gets that later time. */
void log_writer_add(struct log_writer *writer, const struct event_batch *batch, uint64_t floor_ns);

/* One event of ours, on no capability. */
void log_writer_put(struct log_writer *writer, uint64_t time_ns, struct payload payload);

/* Closes the open blocks, and moves them to `out`. */
void log_writer_flush(struct log_writer *writer);

/* The same, then the end marker. */
void log_writer_end(struct log_writer *writer);
