/* An eventlog that is still arriving, as a target: a socket, a pipe or a growing file. */
#pragma once

#include "cli/target/target.h"

/*
 * Says how long the command means to read the streams that it opens from now on: so long;
 * TIME_NEVER for good; or 0 to their end, where pipes and files are saved logs. A command that
 * does not say follows sockets for good, and nothing else.
 */
void target_plan_streams(uint64_t length_ns);

/* Whether this TARGET is to be read as a stream. It may watch a file for a moment. */
bool target_is_stream(const char *text);

/* As target_open(). */
int target_open_stream(const char *text, struct target **out);
