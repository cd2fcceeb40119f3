/*
 * An event as a line of text, harmless on a terminal. Each function writes at `out`, adds no NUL
 * or newline, and returns the end of what it wrote. It may scribble past that end.
 */
#pragma once

#include "base/names.h"
#include "eventlog/format.h"

/* The room that `out` must have, for a head and a text together. */
#define EVENT_LINE_MAX (4 * EVENT_PAYLOAD_MAX + 1024)

struct analyzer;

/* Where names come from. Either may be NULL, and numbers then stand for the names. */
struct event_names {
	const struct analyzer *analyzer; /* for sites */
	const struct format *format;     /* for types that only the log's header knows */
};

/* "1124800: cap 0: " */
char *event_line_head(char *out, const struct event *event);

/* "creating thread 1". A field that the event is too short for shows as "?". */
char *event_line_text(char *out, const struct event *event, const struct event_names *names);

/* "0: Create thread (size 4)" */
char *event_line_declaration(char *out, const struct declaration *declaration);
