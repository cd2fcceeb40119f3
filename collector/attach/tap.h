/* A source that reads a GHC process from outside: its log file, and its unflushed buffers. */
#pragma once

#include "collector/ghc/file.h"

struct tap_opts {
	pid_t pid;
	int log_fd;                   /* with a whole header; the tap takes it, even on failure */
	uint64_t born_ns;             /* clock_now_ns() at some time before its runtime started */
	struct ghc_file_marks *marks; /* may be NULL */
	void (*say)(const char *format, ...) PRINTF_LIKE(1, 2);
};

/*
 * `origin_ns` gets clock_now_ns() at the log's time 0. The source is exhausted once the process has
 * exited and all its events are read. Returns 0 or a negative errno.
 */
int tap_create(const struct tap_opts *opts, uint64_t *origin_ns, struct source **out);
