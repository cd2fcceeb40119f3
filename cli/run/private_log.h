/*
 * The file to which a static program logs. Unlike a pipe, it never makes the program wait. A
 * sweeper process frees the parts that have been read, and goes on even if evtap is killed.
 */
#pragma once

#include <limits.h>

#include "collector/ghc/file.h"

struct private_log {
	char folder[PATH_MAX - 16], path[PATH_MAX];
	int fd;    /* for reading */
	int lease; /* blocks the program's open() until the sweeper has seen it */
	struct ghc_file_marks *marks;
};

/* In TMPDIR. Returns 0 or a negative errno. */
int private_log_init(struct private_log *log);

/* Starts the sweeper, which removes the file once the program and its forks have ended. */
int private_log_sweep_for(struct private_log *log, pid_t program);

/* Only if no program was given the path. */
void private_log_remove(const struct private_log *log);
