/*
 * The private file to which a static program logs: unlike a pipe, it never makes the program wait.
 * A sweeper, in a process and a session of its own, keeps it small whatever becomes of us.
 */
#pragma once

#include <limits.h>

#include "collector/ghc/file.h"

struct private_log {
	char folder[PATH_MAX - 16], path[PATH_MAX];
	int fd;    /* for reading */
	int lease; /* holds up the first opening for writing, until the sweeper has seen it */
	struct ghc_file_marks *marks;
};

/* In TMPDIR. Returns 0 or a negative errno. */
int spool_init(struct private_log *spool);

/* Starts the sweeper, which removes the spool once the program and its forks have ended. */
int spool_sweep_for(struct private_log *spool, pid_t program);

/* Only if no program was given the path. */
void spool_remove(const struct private_log *spool);
