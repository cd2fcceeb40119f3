/* The collector starts with its host's privileges, and gives up those that the family does. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Before any thread is started. */
void privileges_init(void);

/*
 * Keeps only the root folder, the ids, the groups, the capabilities and the limit on file size that
 * one of these processes still has. What none has is replaced by what the first has. Returns 0 or a
 * negative errno.
 */
int privileges_follow(const pid_t *pids, size_t count);
