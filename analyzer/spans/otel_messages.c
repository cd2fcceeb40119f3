#include "analyzer/spans/otel_messages.h"

/* What follows a message's kind, in each format. */
enum otel_field {
	OTEL_FIELD_NONE,
	OTEL_FIELD_SERIAL,
	OTEL_FIELD_INSTRUMENT,
	OTEL_FIELD_INSTRUMENT_TYPE,
	OTEL_FIELD_SPAN_ID,
	OTEL_FIELD_TRACE_ID,
	OTEL_FIELD_AMOUNT,
	OTEL_FIELD_NAME, /* the rest */
	OTEL_FIELD_PAIR, /* a name, and the rest is its value */
};

#define OTEL_FIELDS_MAX 3
#define LAST_ADDING_TYPE 2 /* Counter is 1, and UpDownCounter 2 */

static const struct {
	const char *words;
	uint8_t fields[OTEL_FIELDS_MAX];
} layouts[OTEL_DAMAGED] = {
	[OTEL_BEGIN] = {"begin span", {OTEL_FIELD_SERIAL, OTEL_FIELD_NAME}},
	[OTEL_END] = {"end span", {OTEL_FIELD_SERIAL}},
	[OTEL_TAG] = {"set tag", {OTEL_FIELD_SERIAL, OTEL_FIELD_PAIR}},
	[OTEL_EVENT] = {"add event", {OTEL_FIELD_SERIAL, OTEL_FIELD_PAIR}},
	[OTEL_PARENT] = {"set parent",
			 {OTEL_FIELD_SERIAL, OTEL_FIELD_SPAN_ID, OTEL_FIELD_TRACE_ID}},
	[OTEL_TRACE_ID] = {"set traceid", {OTEL_FIELD_SERIAL, OTEL_FIELD_TRACE_ID}},
	[OTEL_SPAN_ID] = {"set spanid", {OTEL_FIELD_SERIAL, OTEL_FIELD_SPAN_ID}},
	[OTEL_INSTRUMENT] = {"metric create",
			     {OTEL_FIELD_INSTRUMENT_TYPE, OTEL_FIELD_INSTRUMENT, OTEL_FIELD_NAME}},
	[OTEL_METRIC] = {"metric capture", {OTEL_FIELD_INSTRUMENT, OTEL_FIELD_AMOUNT}},
};

static uint64_t *place_of_number(struct otel_message *message, enum otel_field field)
{
	return field == OTEL_FIELD_SPAN_ID    ? &message->span_id
	       : field == OTEL_FIELD_TRACE_ID ? &message->trace_id
	       : field == OTEL_FIELD_AMOUNT   ? &message->amount
					      : &message->serial;
}

static struct strview take_bytes(struct strview *rest, size_t size)
{
	const struct strview front = {rest->bytes, size};

	*rest = (struct strview){rest->bytes + size, rest->size - size};
	return front;
}

/* Up to a space or the end. The space is taken too. */
static struct strview take_word(struct strview *rest)
{
	const char *space = memchr(rest->bytes, ' ', rest->size);
	const struct strview word =
		take_bytes(rest, space ? (size_t)(space - rest->bytes) : rest->size);

	take_bytes(rest, space != NULL);
	return word;
}

static bool read_number(struct strview word, unsigned base, uint64_t *out)
{
	static const char digits[] = "0123456789abcdef";
	const bool is_negative = strview_take_prefix(&word, "-");

	*out = 0;
	for (size_t i = 0; i < word.size; i++) {
		const char *digit = memchr(digits, word.bytes[i], base);

		if (!digit || __builtin_mul_overflow(*out, base, out) ||
		    __builtin_add_overflow(*out, digit - digits, out))
			return false;
	}
	*out = is_negative ? -*out : *out;
	return word.size;
}

static bool take_text_field(struct otel_message *message, enum otel_field field,
			    struct strview *rest)
{
	if (!field || (field == OTEL_FIELD_SERIAL && !message->has_serial))
		return true;
	if (field == OTEL_FIELD_NAME) {
		message->name = take_bytes(rest, rest->size);
		return true;
	}

	struct strview word = take_word(rest);

	if (field == OTEL_FIELD_PAIR) {
		message->name = word;
		message->value = take_bytes(rest, rest->size);
		return true;
	}
	if (field == OTEL_FIELD_INSTRUMENT_TYPE) {
		message->adds = strview_take_prefix(&word, "Counter") ||
				strview_take_prefix(&word, "UpDownCounter");
		return true;
	}
	return read_number(word, field == OTEL_FIELD_SERIAL || field == OTEL_FIELD_AMOUNT ? 10 : 16,
			   place_of_number(message, field));
}

struct otel_message otel_parse_text(struct strview text)
{
	struct otel_message message = {OTEL_BEGIN, strview_take_prefix(&text, "ot2 ")};

	if (!message.has_serial && !strview_take_prefix(&text, "ot1 "))
		return (struct otel_message){OTEL_FOREIGN};
	while (message.kind < OTEL_DAMAGED &&
	       !strview_take_prefix(&text, layouts[message.kind].words))
		message.kind++;

	bool is_good = message.kind < OTEL_DAMAGED && !take_word(&text).size;

	for (size_t i = 0; is_good && i < OTEL_FIELDS_MAX; i++)
		is_good = take_text_field(&message, layouts[message.kind].fields[i], &text);
	if (!is_good || text.size)
		return (struct otel_message){OTEL_DAMAGED};
	/* As text, a parent's two ids come in the other order. */
	if (message.kind == OTEL_PARENT) {
		const uint64_t first = message.span_id;

		message.span_id = message.trace_id;
		message.trace_id = first;
	}
	return message;
}

static bool take_binary_field(struct otel_message *message, enum otel_field field,
			      struct strview *rest)
{
	switch (field) {
	case OTEL_FIELD_NONE:
		return true;
	case OTEL_FIELD_NAME:
		message->name = take_bytes(rest, rest->size);
		return true;
	case OTEL_FIELD_PAIR:
		if (!memchr(rest->bytes, 0, rest->size))
			return false;
		message->name = strview_take_string(rest);
		message->value = take_bytes(rest, rest->size);
		return true;
	case OTEL_FIELD_INSTRUMENT_TYPE:
		if (!rest->size)
			return false;
		message->adds = (uint8_t)*take_bytes(rest, 1).bytes <= LAST_ADDING_TYPE;
		return true;
	default:
		if (rest->size < sizeof(uint64_t))
			return false;
		*place_of_number(message, field) =
			strview_word(take_bytes(rest, sizeof(uint64_t)), 0);
		return true;
	}
}

struct otel_message otel_parse_binary(struct strview bytes)
{
	if (!strview_take_prefix(&bytes, "OT\3"))
		return (struct otel_message){OTEL_FOREIGN};

	const uint8_t kind = bytes.size ? *take_bytes(&bytes, 1).bytes : 0;
	struct otel_message message = {kind, .has_serial = true};
	bool is_good = kind >= OTEL_BEGIN && kind < OTEL_DAMAGED;

	for (size_t i = 0; is_good && i < OTEL_FIELDS_MAX; i++)
		is_good = take_binary_field(&message, layouts[kind].fields[i], &bytes);
	return is_good && !bytes.size ? message : (struct otel_message){OTEL_DAMAGED};
}
