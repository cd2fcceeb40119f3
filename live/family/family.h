/* The collector beside a family of processes: one thread that runs a session for each of them. */
#pragma once

#include "live/settings.h"

/*
 * Serves the memory behind FAMILY_MEMORY_FD, and returns when the family's last process has gone.
 * `say` writes to the host's stderr, which is our own until the family no longer has it.
 * Returns 0 or a negative errno.
 */
int family_run(say_function *say);
