/* What /proc says of processes. Nothing here talks to them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Its strings are the process's own choice: escape them. */
struct process {
	pid_t pid, parent;
	bool stopped;
	uint64_t born_ns, age_ns; /* with the pid, born_ns tells it from any other */
	char user[33];
	char name[256];    /* the last part of argv[0] */
	char comm[16];     /* the kernel's name for it */
	char command[512]; /* its arguments, with spaces between */
};

/* Returns -ESRCH if there is none, or it has exited and waits to be reaped. */
int process_read(pid_t pid, struct process *out);

bool process_is_named(const struct process *process, const char *name);
const char *process_state_name(const struct process *process);

struct process_list {
	struct process *items; /* by pid; free() it */
	size_t count;
};

/* The traced processes that the caller may watch. */
int process_list_traced(struct process_list *out);

/* Of that function's error, or with 0 of an empty list. Returns STATUS_FAILED. */
int complain_of_listing(int err);
