/* How much of a rise in a time can be put down to other programs on the machine. */
#pragma once

#include "cli/diff/compare.h"

/* Sets the `delay` of each change. */
void load_find_delays(struct comparison *comparison);
