/*
 * Text from a trace, made harmless. Bytes that are not UTF-8 show as \xff; controls, and characters
 * that reorder or break a line, show as \n, \x1b or \u202e. The host's locale plays no part.
 */
#pragma once

#include <stddef.h>
#include <stdio.h>

enum text_target {
	TEXT_TERMINAL,
	TEXT_XML,  /* and HTML: content, or a quoted attribute */
	TEXT_JSON, /* between the quotes. A parser gets valid UTF-8 back unchanged, controls too */
};

enum text_align {
	TEXT_LEFT,
	TEXT_RIGHT,
};

void text_write(FILE *out, const char *text, enum text_target target);

/* The columns that the text takes on a terminal, once harmless. */
size_t text_width(const char *text);

/*
 * Copies the text, harmless for a terminal, and cut with an ellipsis if it passes `width` columns
 * or `size` bytes (at least 4). Returns the columns taken. The copy may be written to any target.
 */
size_t text_fit(char *copy, size_t size, const char *text, size_t width);

/* Takes exactly `width` columns of a terminal, by cutting or padding. */
void text_write_padded(FILE *out, const char *text, size_t width, enum text_align align);

/* How many of these bytes to keep, at most `most`, so that no character is cut in two. */
size_t text_cut(const char *bytes, size_t size, size_t most);

/* The length of the UTF-8 byte-order mark with which these bytes start, or 0. */
size_t text_byte_order_mark(const char *bytes, size_t size);
