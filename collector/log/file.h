/* A saved eventlog, read in time order, in memory that does not depend on its size. */
#pragma once

#include "collector/merge.h"

struct log_file;

struct log_file_opts {
	bool with_offsets;     /* fill in each batch's `offsets` */
	bool last_blocks_only; /* skip all but the last blocks of each capability */
};

/* `fd` is a regular file, and stays open until destroy. -EBADMSG if it is not an eventlog. */
int log_file_create(int fd, const struct log_file_opts *opts, struct log_file **out);
void log_file_destroy(struct log_file *log);

/*
 * Returns 1 and the next batch, valid until the next call; 0 at the end; or a negative errno.
 * Damage and a cut are no errors: they come as EVENT_LOST.
 */
int log_file_next(struct log_file *log, const struct event_batch **batch);

/* The log's first header alone. -ENODATA if the file stops inside it. */
int log_file_read_format(int fd, struct format **out);

/* The size of that header, or 0 if it is not whole. */
size_t log_file_header_size(int fd);

/* About how many of the file's bytes have been read. */
uint64_t log_file_progress(const struct log_file *log);
