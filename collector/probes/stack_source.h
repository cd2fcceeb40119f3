/* A source of stack samples of another process, through BPF. It is neither stopped nor signalled.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "collector/source.h"

/*
 * It samples while its tuning has a rate. With `has_log`, another source has the process's
 * eventlog, and says when that has ended. Returns 0 or a negative errno.
 */
int stack_source_create(pid_t pid, bool has_log, struct source **out, struct error *error);
