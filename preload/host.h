/* What a guest needs to find out about its host process, and to keep apart from it. */
#pragma once

#include <stdbool.h>

#include "live/family/memory.h"

/*
 * Gives the calling thread, and those that it starts, an empty table of descriptors. The host can
 * then neither close nor inherit ours, and we hold none of its files open.
 */
int host_leave_descriptors(void);

/* Whether all of the host's threads have ended, so that only `our_threads` are left. */
bool host_has_ended(int our_threads);

/* The mark that this process has inherited or made. Those that it starts inherit that. */
struct family_mark host_read_mark(void);
void host_write_mark(struct family_mark mark);

/* Whether the program's main() is Haskell's. Its runtime need not have started yet. */
bool host_has_haskell_main(void);

/*
 * Takes a real-time policy or a negative nice value from the calling thread, and so from those that
 * it starts. False if a sandbox forbids that.
 */
bool host_leave_priority(void);
