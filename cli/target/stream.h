/* An eventlog that is still arriving, as a target: a socket, a pipe or a growing file. */
#pragma once

#include "cli/target/target.h"

/*
 * Sets how long streams that are opened after this are read: `length_ns`, or TIME_NEVER for ever.
 * With 0 they are read to their end, and pipes and files count as saved logs. The default is to
 * follow sockets for ever, and to follow nothing else.
 */
void target_plan_streams(uint64_t length_ns);

/* Whether this TARGET is to be read as a stream. It may watch a file for a moment. */
bool target_is_stream(const char *text);

/* As target_open(). */
int target_open_stream(const char *text, struct target **out);
