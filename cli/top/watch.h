/* The live view of one target, from its first snapshot until the user leaves. */
#pragma once

#include "base/clock.h"
#include "cli/target/target.h"
#include "cli/top/screen.h"

#define WATCH_INTERVAL_NS (500 * NS_PER_MS)

/* Other work that must go on while the view is open. */
struct companion {
	int fds[2]; /* polled for input, unless negative */
	/* Called at every wake-up, and may set the screen's remarks. False closes the view. */
	bool (*tend)(struct companion *companion, struct screen *screen);
};

struct watch_opts {
	uint64_t interval_ns;
	const char *folder;          /* for snapshots; NULL for the current one */
	struct companion *companion; /* may be NULL */
};

/* After terminal_find(). Takes ownership of `first`, of SCOPE_VIEW. Returns an exit status. */
int watch(struct target *target, struct snapshot *first, const struct watch_opts *opts);

/*
 * Gives the only traced process, or lets the user choose among several; 0 if they quit instead.
 * Returns an exit status, and has complained unless that is 0.
 */
int pick_process(pid_t *pid);
