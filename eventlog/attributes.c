/* Each is a byte with the name's size and whether it is a number, the value's size, and the two. */
#include "eventlog/attributes.h"

#include <stdlib.h>

#include "base/digits.h"
#include "base/text.h"

#define HEAD_BYTES 3
#define IS_NUMBER 0x80

bool attribute_next(struct strview *packed, struct attribute *out)
{
	const uint8_t *head = (const uint8_t *)packed->bytes;

	if (packed->size < HEAD_BYTES)
		return false;

	const size_t name_size = *head & ATTRIBUTE_NAME_MAX, value_size = load_be16(head + 1);
	const size_t size = HEAD_BYTES + name_size + value_size;
	const char *name = packed->bytes + HEAD_BYTES;

	if (size > packed->size)
		return false;
	*out = (struct attribute){
		{name, name_size}, {name + name_size, value_size}, *head & IS_NUMBER};
	*packed = (struct strview){packed->bytes + size, packed->size - size};
	return true;
}

static bool is_named(const struct attribute *attribute, struct strview name)
{
	return attribute->name.size == name.size &&
	       (!name.size || !memcmp(attribute->name.bytes, name.bytes, name.size));
}

struct attribute attribute_find(struct strview packed, struct strview name)
{
	for (struct attribute next; attribute_next(&packed, &next);) {
		if (is_named(&next, name))
			return next;
	}
	return (struct attribute){0};
}

bool attribute_is_error(const struct attribute *attribute)
{
	return !attribute->is_number && is_named(attribute, strview_of(ATTRIBUTE_ERROR));
}

static struct strview cut(struct strview text, size_t most)
{
	return (struct strview){text.bytes ?: "", text.size > most
							  ? text_cut(text.bytes, text.size, most)
							  : text.size};
}

bool attribute_put(struct buffer *packed, struct attribute attribute)
{
	const struct strview name = cut(attribute.name, ATTRIBUTE_NAME_MAX);
	const struct strview value = cut(attribute.value, ATTRIBUTE_VALUE_MAX);
	const size_t size = HEAD_BYTES + name.size + value.size;
	const struct attribute old =
		attribute_find((struct strview){(const char *)packed->bytes, packed->size}, name);

	if (old.value.bytes) {
		const char *end = old.value.bytes + old.value.size;

		memmove((char *)old.name.bytes - HEAD_BYTES, end,
			(const char *)buffer_end(packed) - end);
		packed->size -= HEAD_BYTES + name.size + old.value.size;
	}

	uint8_t *at = packed->size + size <= ATTRIBUTE_BYTES_MAX || attribute_is_error(&attribute)
			      ? buffer_reserve(packed, size + STRVIEW_PADDING)
			      : NULL;

	if (!at)
		return false;
	*at = name.size |
	      (attribute.is_number && value.size == attribute.value.size ? IS_NUMBER : 0);
	memcpy(mempcpy(store_be16(at + 1, value.size), name.bytes, name.size), value.bytes,
	       value.size);
	packed->size += size;
	return true;
}

static bool take_one_of(struct strview *text, const char *letters)
{
	const bool found = text->size && *text->bytes && strchr(letters, *text->bytes);

	*text = (struct strview){text->bytes + found, text->size - found};
	return found;
}

static bool take_digits(struct strview *text)
{
	size_t count = 0;

	while (count < text->size && is_digit(text->bytes[count]))
		count++;
	*text = (struct strview){text->bytes + count, text->size - count};
	return count;
}

bool is_numeral(struct strview text)
{
	if (!text.size)
		return false;
	take_one_of(&text, "-");
	if (!take_one_of(&text, "0") && !take_digits(&text))
		return false;
	if (take_one_of(&text, ".") && !take_digits(&text))
		return false;
	if (take_one_of(&text, "eE")) {
		take_one_of(&text, "+-");
		return take_digits(&text) && !text.size;
	}
	return !text.size;
}

bool attribute_parse(struct strview message, char sign, struct attribute *out)
{
	size_t end = 1;

	if (!message.size || *message.bytes != sign)
		return false;
	while (end < message.size && message.bytes[end] != '=' &&
	       (uint8_t)message.bytes[end] >= ' ')
		end++;
	/* A counter's name may have spaces, as its value is always a number. */
	if (end == 1 || end == message.size || message.bytes[end] != '=' ||
	    (sign == '@' && memchr(message.bytes, ' ', end)))
		return false;

	struct strview value = {message.bytes + end + 1, message.size - end - 1};
	const bool is_quoted =
		value.size >= 2 && *value.bytes == '"' && value.bytes[value.size - 1] == '"';

	*out = (struct attribute){{message.bytes + 1, end - 1},
				  {value.bytes + is_quoted, value.size - 2 * (size_t)is_quoted},
				  is_numeral(value)};
	return true;
}

struct attribute attribute_of_event(struct attribute_fields event, struct strview name,
				    struct units *room)
{
	if (event.value.size != 8 ||
	    (event.kind != ATTRIBUTE_INTEGER && event.kind != ATTRIBUTE_REAL))
		return (struct attribute){name, event.value};

	const uint64_t bits = load_be64((const uint8_t *)event.value.bytes);
	double real;

	if (event.kind == ATTRIBUTE_INTEGER)
		return (struct attribute){
			name,
			{room->text, put_signed(room->text, (int64_t)bits) - room->text},
			true};
	memcpy(&real, &bits, sizeof(real));
	*room = units_format("%.15g", real);
	return (struct attribute){name, strview_of(room->text), is_numeral(strview_of(room->text))};
}

/* Of a numeral. False if it has a fraction or an exponent, or needs over 64 bits. */
static bool read_integer(struct strview numeral, int64_t *out)
{
	const bool is_negative = *numeral.bytes == '-';
	int64_t value = 0;

	for (size_t at = is_negative; at < numeral.size; at++) {
		const int digit = numeral.bytes[at] - '0';

		if (!is_digit(numeral.bytes[at]) || __builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, is_negative ? -digit : digit, &value))
			return false;
	}
	*out = value;
	return true;
}

enum attribute_kind attribute_encode(struct attribute *attribute, uint8_t room[8])
{
	const struct strview value = attribute->value;
	char digits[64];
	int64_t bits;

	if (!attribute->is_number || value.size >= sizeof(digits))
		return ATTRIBUTE_TEXT;

	const bool is_integer = read_integer(value, &bits);

	if (!is_integer) {
		*(char *)mempcpy(digits, value.bytes, value.size) = '\0';
		/* A whole number that is too large is most likely an id, which needs all its
		 * digits. */
		if (!strpbrk(digits, ".eE"))
			return ATTRIBUTE_TEXT;
		memcpy(&bits, &(double){strtod(digits, NULL)}, sizeof(bits));
	}
	store_be64(room, bits);
	attribute->value = (struct strview){(const char *)room, 8};
	return is_integer ? ATTRIBUTE_INTEGER : ATTRIBUTE_REAL;
}

bool counter_parse(struct strview message, struct strview *name, int64_t *value)
{
	struct attribute setting;

	if (!attribute_parse(message, '#', &setting) || !setting.is_number)
		return false;
	*name = setting.name;
	return read_integer(setting.value, value);
}

bool message_sets_value(struct strview message)
{
	return attribute_parse(message, '@', &(struct attribute){0}) ||
	       counter_parse(message, &(struct strview){0}, &(int64_t){0});
}
