/* A process, as /proc describes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The process chooses these strings, so escape them. */
struct process {
	pid_t pid, parent;
	bool stopped;
	uint64_t born_ns, age_ns; /* pid and born_ns together are unique */
	char user[33];
	char name[256];    /* the last part of argv[0] */
	char comm[16];     /* the kernel's name for it */
	char command[512]; /* its arguments, with spaces between */
};

/* Given `pid`, fills in all but `user`, `name` and `command`. Returns 0 or -ESRCH. */
int process_read_stat(struct process *process);
