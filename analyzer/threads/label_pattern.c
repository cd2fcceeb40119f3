#include "analyzer/threads/label_pattern.h"

#include "base/digits.h"

#define HEX_ID_LEAST 6 /* a shorter word, such as "db1", is a name and a number */
#define UUID_PART 4    /* it may have no digit */

/* These ignore the locale, which is the host's. */
static bool is_letter_up_to(char c, char last)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= last;
}

static bool is_in_word(char c)
{
	return is_digit(c) || is_letter_up_to(c, 'z');
}

/* The size of the word at `at`, if it is all hexadecimal; else 0. */
static size_t hex_word_size(const char *at, const char *end, bool *has_digit)
{
	const char *next = at + (end - at > 2 && at[0] == '0' && at[1] == 'x' ? 2 : 0);

	*has_digit = next > at;
	for (; next < end && is_in_word(*next); next++) {
		if (!is_digit(*next) && !is_letter_up_to(*next, 'f'))
			return 0;
		*has_digit |= is_digit(*next);
	}
	return next - at;
}

/* The end of the number at `at`, or `at` if there is none. */
static const char *skip_number(const char *at, const char *end, bool starts_word)
{
	bool has_digit = false;
	size_t size = starts_word ? hex_word_size(at, end, &has_digit) : 0;

	if (has_digit && (size >= HEX_ID_LEAST || (size && is_digit(*at))))
		return at + size;
	while (at < end && is_digit(*at))
		at++;
	return at;
}

/* The end of the further parts of an address or a UUID, whose first part ends at `at`. */
static const char *skip_parts(const char *at, const char *end)
{
	for (;;) {
		const char *part = at;
		bool has_digit;

		while (part < end && (*part == '.' || *part == ':' || *part == '-'))
			part++;

		const size_t size = hex_word_size(part, end, &has_digit);

		if (part == at || !size || !(has_digit || size == UUID_PART))
			return at;
		at = part + size;
	}
}

struct strview label_pattern(struct strview label, char *room)
{
	const char *at = label.bytes, *end = at + label.size;
	char *out = room;

	while (at < end) {
		const char *after = skip_number(at, end, at == label.bytes || !is_in_word(at[-1]));

		if (after == at) {
			*out++ = *at++;
		} else {
			*out++ = '*';
			at = skip_parts(after, end);
		}
	}
	memset(out, 0, STRVIEW_PADDING);
	return (struct strview){room, out - room};
}
