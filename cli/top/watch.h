/* The live view of one target, from its first snapshot until the user leaves. */
#pragma once

#include "base/clock.h"
#include "cli/target/target.h"
#include "cli/top/screen.h"

#define WATCH_INTERVAL_NS (500 * NS_PER_MS)

/* Other work that must go on while the view is open. */
struct background_work {
	int fds[2]; /* polled for input, unless negative */
	/* Called at every wake-up, and may set the screen's status lines. False closes the view. */
	bool (*step)(struct background_work *background, struct screen *screen);
};

struct watch_opts {
	uint64_t interval_ns;
	const char *folder;                 /* for snapshots; NULL for the current one */
	struct background_work *background; /* may be NULL */
};

/* After terminal_find(). Takes ownership of `first`, of SCOPE_VIEW. Returns an exit status. */
int watch(struct target *target, struct snapshot *first, const struct watch_opts *opts);

/*
 * Gives the only traced process, or lets the user choose among several; 0 if they quit instead.
 * Returns an exit status, and has complained unless that is 0.
 */
int pick_process(pid_t *pid);
