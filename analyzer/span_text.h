/* The text of a span after its prefix: an optional subscript, then the label. */
#pragma once

#include "analyzer/names.h"

/* The length of the white space character at the front, as Haskell's isSpace has it; or 0. */
static ALWAYS_INLINE size_t space_size(const uint8_t *at, size_t size)
{
	if (likely(at[0] < 0x80))
		return at[0] == ' ' || (at[0] >= '\t' && at[0] <= '\r');
	if (size >= 2 && at[0] == 0xc2)
		return at[1] == 0xa0 ? 2 : 0;

	uint32_t bytes = size >= 3 ? at[0] << 16 | at[1] << 8 | at[2] : 0;

	return bytes == 0xe19a80 || (bytes >= 0xe28080 && bytes <= 0xe2808a) || bytes == 0xe280af ||
			       bytes == 0xe2819f || bytes == 0xe38080
		       ? 3
		       : 0;
}

/* A subscript is a signed 64-bit number with white space and a label after it. Otherwise it is 0.
 */
static ALWAYS_INLINE struct slice span_text_split(struct slice text, uint64_t *subscript)
{
	const uint8_t *at = (const uint8_t *)text.bytes, *end = at + text.size;

	*subscript = 0;
	if (text.size < 3 || *at > '9')
		return text;

	bool negative = *at == '-';
	const uint8_t *digits = at += negative || *at == '+';
	uint64_t value = 0;

	for (; at < end && (unsigned)(*at - '0') < 10; at++) {
		if (unlikely(value > INT64_MAX / 10))
			return text;
		value = value * 10 + (*at - '0');
	}

	const uint8_t *digits_end = at;

	for (size_t size; at < end && (size = space_size(at, end - at));)
		at += size;
	if (digits_end == digits || at == digits_end || at == end ||
	    value > (uint64_t)INT64_MAX + negative)
		return text;
	*subscript = negative ? -value : value;
	return (struct slice){(const char *)at, end - at};
}
