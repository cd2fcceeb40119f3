/* Finds the eventlog of a GHC program that was started with +RTS -l, and without evtap. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * Whether the process is writing an eventlog to a file. Cheap and silent. It is also true of one
 * that has the library in it or runs under `evtap run`, so look for a socket first.
 */
bool attach_is_possible(pid_t pid);

/* Opens the log that the process is writing, once its header is whole. Returns -1 if it can't. */
int attach_open_log(pid_t pid);
