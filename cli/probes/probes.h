/* Spans of a process that has no evtap in it, from USDT probes and functions, through BPF. */
#pragma once

#include "cli/target/selector.h"
#include "cli/target/target.h"

/* As target_open(): one target, for all the processes that the selector matches. */
int target_open_probed(const struct selector *selector, struct target **out);

/* Likewise, with the stack samples of one process, and its eventlog if `reads_log`. */
int target_open_sampled(pid_t pid, bool reads_log, struct target **out);

/* Prints what can be probed in a process. Returns an exit status. */
int probes_list(pid_t pid);
