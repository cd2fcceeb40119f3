/* A GHC process, tapped from outside: its log file, and ahead of that its buffers. */
#pragma once

#include "cli/target/local.h"
#include "collector/ghc/file.h"

struct tap_opts {
	/* `session.pid` is the process. Its `program` and `origin_ns` are filled in. */
	struct session_opts session;
	const char *program;
	int log_fd;                   /* with a whole header; the tap takes it */
	uint64_t born_ns;             /* clock_now_ns() at some time before its runtime started */
	struct ghc_file_marks *marks; /* may be NULL */
};

/* As target_open(). The target ends when the process has, and all that it left is read. */
int tap_open(const struct tap_opts *opts, struct target **out);
