/* GHC programs that were started with plain +RTS -l, and have no evtap in them or round them. */
#pragma once

#include "cli/target/target.h"

/*
 * Whether the process is writing an eventlog to a file. Cheap and silent. It is also true of one
 * that has the library in it or runs under `evtap run`, so look for a socket first.
 */
bool attach_is_possible(pid_t pid);

/* As target_open(). The target's first snapshot waits until the log's history is read. */
int target_open_attached(pid_t pid, struct target **out);

/* Opens the log that the process is writing, once its header is whole. Returns -1 if it can't. */
int attach_open_log(pid_t pid);
