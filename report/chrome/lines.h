/* The lines of a Chrome trace, an event to each. They are many, so they bypass stdio. */
#pragma once

#include <stdio.h>

#include "base/digits.h"
#include "base/names.h"

/* Room for all of a line but its texts. */
#define LINE_FIXED_BYTES 320

/* The longest escape of one byte. */
#define ESCAPED_BYTES_MAX 6

/* The "pid" and the "tid" of a line. */
struct chrome_track {
	uint32_t group, id;
};

/* Set `out`. */
struct chrome_lines {
	FILE *out;
	int error;
	struct buffer held;
	FILE *escaper;
	char *escaped;
	size_t escaped_size;
};

void lines_flush(struct chrome_lines *lines);
void lines_finish(struct chrome_lines *lines);

/* Appends the text to `to`, as it goes between JSON's quotes. */
void lines_escape(struct chrome_lines *lines, struct buffer *to, struct strview text);

static ALWAYS_INLINE char *put_strview(char *at, struct strview text)
{
	return mempcpy(at, text.bytes, text.size);
}

static ALWAYS_INLINE char *put_microseconds(char *at, uint64_t ns)
{
	unsigned rest = ns % 1000;

	at = put_number(at, ns / 1000);
	if (!rest)
		return at;
	*at++ = '.';
	*at++ = (char)('0' + rest / 100);
	*at++ = (char)('0' + rest / 10 % 10);
	*at++ = (char)('0' + rest % 10);
	/* A viewer that truncates a double would come out a nanosecond short. */
	if (unlikely((double)ns / 1000 * 1000 < (double)ns))
		*at++ = '2';
	return at;
}

/* Writes the fixed fields and a comma, with room for `text_bytes` more. NULL without memory. */
static ALWAYS_INLINE char *line_begin(struct chrome_lines *lines, char phase,
				      struct chrome_track track, uint64_t time_ns,
				      size_t text_bytes)
{
	char *at = (char *)buffer_reserve(&lines->held, LINE_FIXED_BYTES + text_bytes);

	if (unlikely(!at))
		return NULL;
	at = PUT(at, "{\"ph\":\"");
	*at++ = phase;
	at = put_number(PUT(at, "\",\"pid\":"), track.group);
	at = put_number(PUT(at, ",\"tid\":"), track.id);
	return PUT(put_microseconds(PUT(at, ",\"ts\":"), time_ns), ",");
}

static ALWAYS_INLINE void line_end(struct chrome_lines *lines, char *at)
{
	lines->held.size = (uint8_t *)PUT(at, "},\n") - lines->held.bytes;
	if (unlikely(lines->held.size > 256 * 1024))
		lines_flush(lines);
}
