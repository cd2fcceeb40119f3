/* A message for the user, from code that leaves the printing to its caller. */
#pragma once

#include <limits.h>

#include "base/macros.h"

struct error {
	char text[2 * PATH_MAX]; /* one line; it may hold text from a trace, so escape it */
};

/* Writes the message, and returns `err`. */
int error_set(struct error *error, int err, const char *format, ...) PRINTF_LIKE(3, 4);

/* As strerror(), with no lock and no locale, so it is safe in a traced process. */
const char *errno_text(int number);
