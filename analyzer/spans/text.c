#include "analyzer/spans/text.h"

#include <errno.h>
#include <stdlib.h>

#include "analyzer/observer.h"
#include "base/map.h"

#define HEX_LEAST 8      /* digits, of which two are decimal: "deadbeef" is a word */
#define HEX_ANY_LEAST 16 /* digits of any kind */
#define HEX_MAX 32
#define UUID_SHAPE "........-....-....-....-............"

static bool prefix_init(struct prefix *prefix, const char *text)
{
	*prefix = (struct prefix){.text = strview_copy((struct strview){text, strlen(text)}),
				  .sure_from = SIZE_MAX};
	memset(&prefix->mask, 0xff, min_u64(prefix->text.size, sizeof(prefix->mask)));
	if (prefix->text.bytes)
		prefix->first_word = load_word(prefix->text.bytes);
	return prefix->text.bytes;
}

/* The other prefix has another letter at `differ_at`. */
static void prefix_allow_quick_match(struct prefix *prefix, size_t differ_at)
{
	if (prefix->text.size > sizeof(prefix->mask))
		return;
	prefix->sure_from = prefix->text.size;
	prefix->peeked = EVENT_USER_MESSAGE | (uint8_t)prefix->text.bytes[differ_at] << 16;
}

int span_syntax_init(struct span_syntax *syntax, const char *start, const char *stop)
{
	size_t at = 0;

	if (!prefix_init(&syntax->start, start) || !prefix_init(&syntax->stop, stop))
		return -ENOMEM;
	while (at < sizeof(uint64_t) && start[at] && start[at] == stop[at])
		at++;
	if (start[at] && stop[at] && start[at] != stop[at]) {
		syntax->differ_at = at;
		prefix_allow_quick_match(&syntax->start, at);
		prefix_allow_quick_match(&syntax->stop, at);
	}
	return 0;
}

void span_syntax_finish(struct span_syntax *syntax)
{
	free((void *)syntax->start.text.bytes);
	free((void *)syntax->stop.text.bytes);
}

static bool prefix_begins(const struct prefix *prefix, struct strview text)
{
	return prefix_may_begin(prefix, text.bytes) && text.size >= prefix->text.size &&
	       strview_equals((struct strview){text.bytes, prefix->text.size}, prefix->text);
}

const struct prefix *span_text_prefix(const struct span_syntax *syntax, struct strview text)
{
	const bool starts = prefix_begins(&syntax->start, text);

	if (starts && syntax->start.text.size >= syntax->stop.text.size)
		return &syntax->start;
	return prefix_begins(&syntax->stop, text) ? &syntax->stop : starts ? &syntax->start : NULL;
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

static const uint8_t *skip_spaces(const uint8_t *at, const uint8_t *end)
{
	for (size_t size; at < end && (size = space_size(at, end - at));)
		at += size;
	return at;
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

	at = skip_spaces(at, end);
	if (digits_end == digits || at == digits_end || at == end ||
	    value > (uint64_t)INT64_MAX + negative)
		return text;
	*subscript = negative ? -value : value;
	return (struct strview){(const char *)at, end - at};
}

static int hex_digit(uint8_t letter)
{
	if ((unsigned)(letter - '0') < 10)
		return letter - '0';
	return (unsigned)((letter | 0x20) - 'a') < 6 ? (letter | 0x20) - 'a' + 10 : -1;
}

struct strview span_text_take_id(struct strview *text, uint64_t *subscript)
{
	const uint8_t *const start = (const uint8_t *)text->bytes, *const end = start + text->size;
	const bool has_prefix = text->size > 2 && start[0] == '0' && (start[1] | 0x20) == 'x';
	const uint8_t *at = start + (has_prefix ? 2 : 0);
	unsigned __int128 hex = 0, decimal = 0;
	size_t digits = 0, decimal_digits = 0, dashes = 0;

	for (int digit; at < end && digits < HEX_MAX; at++) {
		if (*at == '-' && !has_prefix && (size_t)(at - start) < strlen(UUID_SHAPE) &&
		    UUID_SHAPE[at - start] == '-') {
			dashes++;
			continue;
		}
		if ((digit = hex_digit(*at)) < 0)
			break;
		hex = hex << 4 | (unsigned)digit;
		decimal = decimal * 10 + digit;
		digits++;
		decimal_digits += digit < 10;
	}

	const bool is_id = dashes ? dashes == 4 && digits == HEX_MAX
			   : has_prefix
				   ? digits > 0
				   : digits >= (decimal_digits >= 2 ? HEX_LEAST : HEX_ANY_LEAST);
	const uint8_t *const name = is_id ? skip_spaces(at, end) : at;

	if (name == at || name == end)
		return (struct strview){0};

	const unsigned __int128 value =
		decimal_digits == digits && !has_prefix && !dashes ? decimal : hex;

	*subscript = (uint64_t)value ^ (value >> 64 ? hash_mix(value >> 64) : 0);
	*text = (struct strview){(const char *)name, end - name};
	return (struct strview){(const char *)start, at - start};
}
