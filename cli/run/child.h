/* A program that runs as our child, and for which we stand in: its signals and its end. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct run_child {
	pid_t pid;   /* 0 in the child */
	int signals; /* readable when there is something for run_child_take_signals() */
	int witness;
	bool ended;
	bool interrupted; /* it was asked to end */
	int wait_status;
};

/*
 * Forks. We keep `own_signal`, if that is not 0, and the child ignores it. We pass others on,
 * unless the child has had them too, and its handling of them is as it was.
 */
int run_child_fork(struct run_child *child, int own_signal);

/* Passes signals on, and sees whether it has ended. Returns how often `own_signal` came. */
unsigned run_child_take_signals(struct run_child *child, int own_signal);

/* Returns its exit status, or dies of the signal that killed it. */
int run_child_end_alike(const struct run_child *child);
