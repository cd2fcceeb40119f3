/* What a guest needs to find out about its host process, and to keep apart from it. */
#pragma once

#include <stdbool.h>

/*
 * Gives the calling thread, and those that it starts, an empty table of descriptors. The host can
 * then neither close nor inherit ours, and we hold none of its files open.
 */
int host_leave_descriptors(void);

/* Whether all of the host's threads have ended, so that only `our_threads` are left. */
bool host_has_ended(int our_threads);

/* Whether no traced process started this one. From now on, those that it starts answer no. */
bool host_claim_first(void);
