/* A thread that follows some processes, and runs a program on each snapshot of their triggers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ON_TRIGGER_OPTION                                                                          \
	{                                                                                          \
		"on-trigger",                                                                      \
			"run PROGRAM, without a shell, for each snapshot that a trigger writes; "  \
			"its one argument is the path of the .timed.svg file, and the other "      \
			"files are in the same folder",                                            \
			"PROGRAM"                                                                  \
	}

struct trigger_watcher;

/* The texts must outlive the watcher. */
struct trigger_watcher_opts {
	const char *program;
	char *const *targets;
	size_t target_count;
	bool children;
	const char
		*own_folder; /* where our descendants write, however briefly they live; or NULL */
	uint64_t since_unix_ns; /* 0 for now */
};

/* These two return an exit status, and have complained unless that is 0. */
int trigger_watcher_check_program(const char *program);
int trigger_watcher_create(const struct trigger_watcher_opts *opts, struct trigger_watcher **out);

/* Whether every TARGET is a pid, those processes have ended, and the program has run for them. */
bool trigger_watcher_is_done(struct trigger_watcher *watcher);

/* Takes a last look, and gives the programs some seconds to finish. Accepts NULL. */
void trigger_watcher_destroy(struct trigger_watcher *watcher);
