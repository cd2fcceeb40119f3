/* The way to the host's stderr. guest_say() is built on it. */
#pragma once

#include <stdarg.h>

#include "base/macros.h"

/* Notes which file stderr is. Nothing is ever written to another. */
void log_init(void);

/* For a thread that shares the host's descriptors. Drops the line sooner than wait for room. */
void log_say(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* For our other threads, and for lines that may never be needed: they wait for log_flush(). */
void log_keep(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
void log_flush(void);

/* In a forked child: the lines that wait are the parent's to say. */
void log_forget(void);
