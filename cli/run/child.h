/* Runs a program as our child. We forward signals to it, and end in the same way as it does. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct run_child {
	pid_t pid;   /* 0 in the child */
	int signals; /* readable when there is something for run_child_take_signals() */
	int group_signal;
	bool ended;
	bool interrupted; /* it was asked to end */
	int wait_status;
};

/*
 * Forks. If `own_signal` is not 0, we handle it and the child ignores it. We forward other signals,
 * unless the child got them too. The child's handling of them is not changed.
 */
int run_child_fork(struct run_child *child, int own_signal);

/* Forwards signals, and checks whether the child has ended. Returns how often `own_signal` came. */
unsigned run_child_take_signals(struct run_child *child, int own_signal);

/* Returns its exit status, or dies of the signal that killed it. */
int run_child_mirror_exit(const struct run_child *child);
