/* A traced process's own events, as a source for a session in this command. */
#pragma once

#include <sys/types.h>

#include "collector/source.h"

/*
 * Starts a recording of the process. `origin_ns` gets clock_now_ns() at its time 0, which must be
 * the session's too. Returns an exit status, and has complained unless it is 0.
 */
int own_spans_open(pid_t pid, uint64_t *origin_ns, struct source **out);
