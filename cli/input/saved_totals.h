/* Reads back what `evtap totals --json` printed. */
#pragma once

#include "cli/input/input.h"

/*
 * Gives a snapshot of the heading and the spans, GC and heap figures; one that the file lacks is
 * FIGURE_NONE. Returns an exit status, already complained of.
 */
int saved_totals_read(const struct input *input, struct snapshot **out);
