/* Finds the sockets of traced processes, and checks which process listens on each. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* Appends the pid of each traced process that we may watch, in rising order. */
int finder_list(struct buffer *pids);

/* Returns a connected socket that does not block, or an error of client_create(). */
int finder_connect(pid_t pid);
