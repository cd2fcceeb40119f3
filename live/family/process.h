/* What the kernel says of a member's process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * The pid of a process that was forked at `born_ns` and calls itself `own_pid`, or 0 if it has
 * gone. It looks in our pid namespace if `here`, and then in those within ours if `nested`.
 */
pid_t process_find_child(pid_t own_pid, uint64_t born_ns, bool here, bool nested);

/* Readable once the process has ended. -1 if it cannot be had. */
int process_open_pidfd(pid_t pid);

/* As wait() gives it, of a process that has ended. -1 if that can no longer be known. */
int process_exit_status(pid_t pid, int pidfd);

/* Whether it has a seccomp filter that we did not inherit, or we can't tell. */
bool process_is_sandboxed(pid_t pid);

/* After an exec with other settings. */
bool process_has_other_collector(pid_t pid);

/* Whether its stderr is our own. If we may not look, that is taken to be so, unless ours is a pipe.
 */
bool process_shares_stderr(pid_t pid);
