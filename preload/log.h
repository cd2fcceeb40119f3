/* Writes our messages to the host's stderr. guest_say() is built on it. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>

#include "base/macros.h"

/* Notes which file stderr is. Nothing is ever written to another. */
void log_init(void);

/* Whether stderr is still that file. */
bool log_has_first_stderr(void);

/* For a thread that shares the host's descriptors. Drops the line if stderr has no room. */
void log_say(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/*
 * Queues a line, or drops it if the queue is full. For our other threads, and for lines that may
 * never be needed. Only one thread calls log_flush(), which writes them.
 */
void log_keep(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
void log_flush(void);

/* In a forked child: drops the queued lines, which the parent will write. */
void log_forget(void);
