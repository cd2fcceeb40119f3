/* Makes an eventlog of a Chrome trace, or of all those in a folder. */
#pragma once

#include "cli/input/input.h"

/*
 * The input then is that eventlog. A file that proves to be no trace is left as it is. Returns an
 * exit status, already complained of.
 */
int chrome_import(struct input *input);
