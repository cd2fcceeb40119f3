#include "cli/export/key_values.h"

#include <errno.h>
#include <stdlib.h>

#include "base/protobuf.h"
#include "cli/export/otlp.h"

struct open_key_value {
	size_t pair, value;
};

static struct open_key_value begin_pair(const struct key_values *list, struct strview key)
{
	const size_t pair = protobuf_begin(list->out, list->field);

	protobuf_put_text(list->out, OTLP_ATTRIBUTE_KEY, key);
	return (struct open_key_value){pair, protobuf_begin(list->out, OTLP_ATTRIBUTE_VALUE)};
}

static void end_pair(const struct key_values *list, struct open_key_value open)
{
	protobuf_end(list->out, open.value);
	protobuf_end(list->out, open.pair);
}

static bool is_taken(const struct key_values *list, const char *key)
{
	return list->own.size && attribute_find(list->own, strview_of(key)).value.bytes;
}

void key_values_put_text(const struct key_values *list, const char *key, struct strview text)
{
	if (!text.size || is_taken(list, key))
		return;

	const struct open_key_value open = begin_pair(list, strview_of(key));

	protobuf_put_text(list->out, OTLP_VALUE_STRING, text);
	end_pair(list, open);
}

void key_values_put_int(const struct key_values *list, const char *key, uint64_t number)
{
	if (is_taken(list, key))
		return;

	const struct open_key_value open = begin_pair(list, strview_of(key));

	protobuf_put_number(list->out, OTLP_VALUE_INT, number);
	end_pair(list, open);
}

void key_values_put_array(const struct key_values *list, const char *key,
			  const struct strview *texts, const uint64_t *numbers, size_t count)
{
	if (is_taken(list, key))
		return;

	const struct open_key_value open = begin_pair(list, strview_of(key));
	const size_t array = protobuf_begin(list->out, OTLP_VALUE_ARRAY);

	for (size_t i = 0; i < count; i++) {
		const size_t value = protobuf_begin(list->out, OTLP_ARRAY_VALUES);

		if (texts)
			protobuf_put_text(list->out, OTLP_VALUE_STRING, texts[i]);
		else
			protobuf_put_number(list->out, OTLP_VALUE_INT, numbers[i]);
		protobuf_end(list->out, value);
	}
	protobuf_end(list->out, array);
	end_pair(list, open);
}

/* An integer that passes 64 bits stays text, as a double would change its digits. */
static void put_numeral(struct buffer *out, struct strview numeral)
{
	char text[ATTRIBUTE_VALUE_MAX + 1], *end;

	*(char *)mempcpy(text, numeral.bytes, min_u64(numeral.size, ATTRIBUTE_VALUE_MAX)) = '\0';
	errno = 0;

	const long long whole = strtoll(text, &end, 10);
	const union {
		double value;
		uint64_t bits;
	} fraction = {*end ? strtod(text, NULL) : 0};

	if (errno)
		protobuf_put_text(out, OTLP_VALUE_STRING, numeral);
	else if (*end)
		protobuf_put_fixed64(out, OTLP_VALUE_DOUBLE, fraction.bits);
	else
		protobuf_put_number(out, OTLP_VALUE_INT, whole);
}

void key_values_put_own(const struct key_values *list)
{
	struct strview packed = list->own;

	for (struct attribute next; attribute_next(&packed, &next);) {
		if (attribute_is_error(&next))
			continue;

		const struct open_key_value open = begin_pair(list, next.name);

		if (next.is_number)
			put_numeral(list->out, next.value);
		else
			protobuf_put_text(list->out, OTLP_VALUE_STRING, next.value);
		end_pair(list, open);
	}
}
