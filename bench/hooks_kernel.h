/* read() and write() with no kernel behind them, so that what a hook adds can be timed. */
#pragma once

#include <stddef.h>

/* Unless it is NULL, read() gives these bytes and write() does nothing. */
extern __attribute__((visibility("default"))) const char *pretended_input;
extern __attribute__((visibility("default"))) size_t pretended_size;
