/* One snapshot made of several processes' own. figure_table.h says how each figure is joined. */
#pragma once

#include "snapshot/snapshot.h"

/*
 * There is at least one part, and a part may itself be merged. Rows of threads, capabilities and
 * members take their part's `pid`. The result has the first part's pid, program and command, and
 * its time 0 is the earliest of the parts'. Returns 0 or -ENOMEM.
 */
int snapshot_merge(const struct snapshot *const *parts, size_t count, struct snapshot **out);
