/* Who a process is, by /proc/PID/status. Every id is as the caller's namespaces see it. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define IDENTITY_MAX_DEPTH 32 /* the kernel's limit on nested pid namespaces */

struct identity {
	uid_t uids[3]; /* real, effective and saved */
	pid_t parent;
	size_t depth;                       /* how far its pid namespace lies within ours */
	pid_t pids[IDENTITY_MAX_DEPTH + 1]; /* in ours, and so on inwards to its own */
	bool is_evtap;                      /* the command, or a collector */
	bool is_collector;                  /* beside a family of processes */
};

/* Returns -ESRCH if there is no such process, or it only waits to be reaped. */
int identity_read(pid_t pid, struct identity *out);

bool identity_has_uid(const struct identity *identity, uid_t uid);
bool identity_descends_from(const struct identity *identity, pid_t ancestor);

/* The next pid in a listing of /proc, or 0 at its end. */
pid_t identity_next_pid(DIR *proc);
