#include "analyzer/spans/text.h"

#include <errno.h>
#include <stdlib.h>

#include "analyzer/observer.h"

static bool prefix_init(struct prefix *prefix, const char *text, bool starts)
{
	*prefix = (struct prefix){.text = strview_copy((struct strview){text, strlen(text)}),
				  .starts = starts};
	memset(&prefix->mask, 0xff, min_u64(prefix->text.size, sizeof(prefix->mask)));
	if (prefix->text.bytes)
		prefix->first_word = load_word(prefix->text.bytes);
	return prefix->text.bytes;
}

int span_syntax_init(struct span_syntax *syntax, const char *start, const char *stop)
{
	bool stop_first = strlen(stop) > strlen(start);

	return prefix_init(&syntax->prefixes[stop_first], start, true) &&
			       prefix_init(&syntax->prefixes[!stop_first], stop, false)
		       ? 0
		       : -ENOMEM;
}

void span_syntax_finish(struct span_syntax *syntax)
{
	free((void *)syntax->prefixes[0].text.bytes);
	free((void *)syntax->prefixes[1].text.bytes);
}

/* The length of the white space character at the front, as Haskell's isSpace has it; or 0. */
static size_t space_size(const uint8_t *at, size_t size)
{
	if (likely(at[0] < 0x80))
		return at[0] == ' ' || (at[0] >= '\t' && at[0] <= '\r');
	if (size >= 2 && at[0] == 0xc2)
		return at[1] == 0xa0 ? 2 : 0;

	uint32_t bytes = size >= 3 ? at[0] << 16 | at[1] << 8 | at[2] : 0;
	bool is_space = bytes == 0xe19a80 || (bytes >= 0xe28080 && bytes <= 0xe2808a) ||
			bytes == 0xe280af || bytes == 0xe2819f || bytes == 0xe38080;

	return is_space ? 3 : 0;
}

struct strview span_text_split(struct strview text, uint64_t *subscript)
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
	return (struct strview){(const char *)at, end - at};
}
