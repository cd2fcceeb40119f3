/* A source of spans from USDT probes and functions of other processes, through BPF. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "base/error.h"
#include "collector/probes/spec.h"
#include "collector/source.h"

struct probe_source_opts {
	const struct probe_spec *specs;
	/* At most PROBE_SITES_MAX. With none, the source has the states of all of `main_pid`'s
	 * threads. */
	size_t spec_count;
	struct buffer *pids; /* of pid_t: the processes to probe */
	pid_t main_pid;      /* paths start from its root folder, and errors name it */

	bool reveals; /* keep whole statements and paths */

	/* If it is set, descendants are probed too. It fills `pids` again. */
	int (*list_again)(const void *context, struct buffer *pids, struct error *error);
	const void *context;

	const atomic_bool *interrupted; /* once true, the source is exhausted */
};

/*
 * Sets the probes. `origin_ns` gets clock_now_ns() from just before that. Returns 0 or a negative
 * errno, which is -EBADMSG if a spec has bad syntax.
 */
int probe_source_create(const struct probe_source_opts *opts, uint64_t *origin_ns,
			struct source **out, struct error *error);
