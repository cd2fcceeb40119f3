/* Lists processes, and reads their users and commands from /proc. */
#pragma once

#include "base/proc.h"

struct process_id {
	pid_t pid;
	uint64_t born_ns;
};

static inline struct process_id process_id_of(const struct process *process)
{
	return (struct process_id){process->pid, process->born_ns};
}

static inline bool process_is(const struct process *process, struct process_id id)
{
	return process->pid == id.pid && process->born_ns == id.born_ns;
}

/* -ESRCH if it has ended, -EAGAIN if it is stopped, or else 0. */
int process_state(struct process_id id);

/* Returns -ESRCH if there is none, or it has exited and waits to be reaped. */
int process_read(pid_t pid, struct process *out);

bool process_is_named(struct process *process, const char *name);
const char *process_state_name(const struct process *process);

struct process_list {
	struct process *items; /* by pid; free() it */
	size_t count;
};

/* Every process, with no user, name or command. */
int process_list_all(struct process_list *out);

/* NULL if it is not there. */
const struct process *process_list_find(const struct process_list *list, pid_t pid);

/* The processes that the caller may watch: the traced, and those that write an eventlog. */
int process_list_traced(struct process_list *out);

/* Reports an error of that function, or an empty list if `err` is 0. Returns STATUS_FAILED. */
int complain_of_listing(int err);
