/* Runs a static program, into which nothing can be preloaded, and taps it from outside. */
#pragma once

#include "cli/run/inspect.h"

/*
 * Returns its exit status, or dies of the signal that killed it. If it cannot be traced, this says
 * why and returns -1, without having run it.
 */
int outside_run(const char *path, char **argv, struct inspection inspection);
