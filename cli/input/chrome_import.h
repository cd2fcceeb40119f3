/* Makes an eventlog of a Chrome trace, or of all those in a folder. */
#pragma once

#include "cli/input/input.h"

/*
 * Replaces the input with that eventlog. A file that is not a trace is left as it is. Returns an
 * exit status, and has complained unless it is 0.
 */
int chrome_import(struct input *input);
