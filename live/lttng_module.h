/*
 * Finds and starts the LTTng module. It runs as a process of its own, because LTTng-UST can be no
 * guest: it forks, waits for its daemon with the loader's lock held, and at exit closes its
 * descriptors by number, in the table of whichever thread exits.
 */
#pragma once

#include <limits.h>
#include <stdint.h>

struct lttng_module {
	char folder[PATH_MAX];  /* libevtap.so's */
	char environment[8192]; /* the variables that LTTng needs, each with a NUL */
};

/* It reads the environment, so it is for before the host has threads. */
void lttng_module_init(struct lttng_module *module, const char *library_folder);

/* Returns a pipe to it that never blocks, or a negative errno. It is no child of the caller's. */
int lttng_module_start(const struct lttng_module *module, const char *program, uint32_t pid);
