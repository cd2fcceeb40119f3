/*
 * Tells the collector of the programs that the host starts. A forked child says what it execs in
 * memory that it shares with its parent, which passes that on. Safe in a signal handler.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "runtime/traffic/notes.h"

/* No pid is as large. Such an id stands for a child whose pid libc keeps to itself. */
#define CHILD_ID_NO_PID (1u << 31)

/* Once. `may_call` says whether system calls are allowed. Returns 0 or a negative errno. */
int children_start(bool (*may_call)(void));

/* For a child that libc both forks and execs. `arguments` may be NULL. */
void children_tell_spawned(uint32_t id, uint64_t start_ns, const char *program,
			   const char *const *arguments);

/* Round a fork() or vfork(). `pid` is its result. */
void children_before_fork(void);
void children_after_fork(pid_t pid, bool shares_memory);

/*
 * In the child, before each try, so one that tries several programs may be named after one that
 * failed. Does nothing in a process that is no such child.
 */
void children_before_exec(const char *program, const char *const *arguments, bool shares_memory);

/* Tells of this thread's latest child, if that has called exec by now. */
void children_tell_of_latest(void);

void children_tell_reaped(uint32_t id, int status);
