#include "collector/chrome/parser.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "base/text.h"
#include "collector/chrome/mistakes.h"
#include "collector/chrome/paths.h"
#include "collector/chrome/skipped.h"
#include "collector/chrome/strings.h"
#include "eventlog/attributes.h"

#define HASH_BYTES 20 /* an ellipsis, '#' and 16 digits */
#define VALUES_BYTES 16384
#define MOST_DEPTH 4096
#define MOST_US (INT64_MAX / 2000) /* so that a time and a length can be added */

/* What a key's value is to us. The first are those of enum chrome_text. */
enum chrome_field {
	FIELD_PHASE = CHROME_TEXTS,
	FIELD_TIME,
	FIELD_LENGTH,
	FIELD_ARGS,
	FIELD_IDS,
	FIELD_EVENTS,
	FIELD_SAMPLES,
	FIELD_SYSTEM_TRACE,
	FIELD_ATTRIBUTE,
	FIELD_NONE,
};

struct chrome_parser {
	struct chrome_parser_opts opts;
	yajl_handle yajl;
	uint64_t offset; /* of the piece that is being parsed */
	int error;
	bool is_trace, is_bare, has_ended;
	struct string_cutter cutter;

	size_t depth;
	size_t event_depth;      /* inside an event; 0 outside the array of them */
	enum chrome_field field; /* of the latest key */
	enum chrome_field inner; /* of the event's member that we are in */
	bool in_samples;

	struct chrome_event event;
	char texts[CHROME_TEXTS][CHROME_TEXT_MAX + STRVIEW_PADDING];
	char values[VALUES_BYTES + CHROME_TEXT_MAX + STRVIEW_PADDING];
	size_t key_size; /* of the value that may come next, which lies in place; 0 if none may */
	struct buffer attributes;
	char attribute_name[ATTRIBUTE_NAME_MAX];
	size_t attribute_name_size;
	char fault[160];
};

static int fail(struct chrome_parser *parser, int error)
{
	parser->error = error;
	return false;
}

static uint64_t position(const struct chrome_parser *parser)
{
	return parser->offset + yajl_get_bytes_consumed(parser->yajl);
}

static NOINLINE size_t shorten(char *copy, const char *text, size_t size)
{
	size_t kept = text_cut(text, size, CHROME_TEXT_MAX - HASH_BYTES);
	uint64_t hash = size;

	for (size_t at = 0; at < size; at += sizeof(hash)) {
		uint64_t word = 0;

		memcpy(&word, text + at, min_u64(sizeof(word), size - at));
		hash = hash_mix(hash ^ word);
	}
	return kept + sprintf(mempcpy(copy, text, kept), "\xe2\x80\xa6#%016" PRIx64, hash);
}

/* NAN if it is no number, or lies beyond `most`. */
static NOINLINE long double read_number(const char *text, size_t size, int64_t most)
{
	char digits[64], *end;

	snprintf(digits, sizeof(digits), "%.*s", (int)min_u64(size, sizeof(digits)), text);

	long double value = strtold(digits, &end);

	return size && (size_t)(end - digits) == size && value >= -most - 1 && value <= most ? value
											     : NAN;
}

static int64_t nearest(long double value)
{
	int64_t whole = (int64_t)value;

	return whole + (int64_t)(2 * (value - whole));
}

static int64_t read_microseconds(const char *text, size_t size)
{
	const char *at = text, *end = text + min_u64(size, 15);
	int64_t ns = 0;

	for (; at < end && (unsigned)(*at - '0') < 10; at++)
		ns = ns * 10 + (*at - '0');
	ns *= 1000;
	if (at < end && *at == '.') {
		at++;
		for (int64_t unit = 100; unit && at < end && (unsigned)(*at - '0') < 10; unit /= 10)
			ns += unit * (*at++ - '0');
	}
	if (likely(size && at == text + size))
		return ns;

	long double us = read_number(text, size, MOST_US);

	return isnan(us) ? CHROME_NO_TIME : nearest(us * 1000);
}

/* With the fewest places that give the number to 15 digits, as a double would hold it. */
static struct decimal to_decimal(long double value)
{
	struct decimal number = {nearest(value)};

	while (number.places < DECIMAL_PLACES_MAX &&
	       fabsl(value - number.digits) > fabsl(value) / 1e15L) {
		value *= 10;
		number = (struct decimal){nearest(value), number.places + 1};
	}
	return number;
}

static NOINLINE void keep_value(struct chrome_parser *parser, const char *text, size_t size)
{
	long double value = read_number(text, size, INT64_MAX);

	if (!isnan(value)) {
		struct decimal number = to_decimal(value);

		memcpy(parser->values + parser->event.values.size, &number, sizeof(number));
		parser->event.values.size += sizeof(number) + parser->key_size;
	}
	parser->key_size = 0;
}

static NOINLINE void keep_attribute(struct chrome_parser *parser, struct strview value,
				    bool is_number)
{
	const struct strview name = {parser->attribute_name, parser->attribute_name_size};

	attribute_put(&parser->attributes, (struct attribute){name, value, is_number});
}

static ALWAYS_INLINE int on_scalar(struct chrome_parser *parser, const char *text, size_t size,
				   bool is_number)
{
	struct chrome_event *event = &parser->event;
	enum chrome_field field = parser->field;

	if (unlikely(parser->key_size))
		keep_value(parser, text, size);
	parser->field = FIELD_NONE;
	if (field < FIELD_PHASE) {
		if (likely(size <= CHROME_TEXT_MAX))
			memcpy(parser->texts[field], text, size);
		else
			size = shorten(parser->texts[field], text, size);
		event->texts[field].size = (int)field == CHROME_DETAIL
						   ? chrome_resolve_path(parser->texts[field], size)
						   : size;
		if (unlikely((int)field == CHROME_GIVEN_NAME))
			keep_attribute(parser, (struct strview){text, size}, is_number);
	} else if (field == FIELD_PHASE) {
		event->phase = (char)(size ? *text : 0);
		parser->is_trace = true;
	} else if (field == FIELD_TIME) {
		event->time_ns = read_microseconds(text, size);
	} else if (field == FIELD_LENGTH) {
		event->length_ns = read_microseconds(text, size);
	} else if (field == FIELD_ATTRIBUTE) {
		keep_attribute(parser, (struct strview){text, size}, is_number);
	} else if (unlikely(field == FIELD_SYSTEM_TRACE)) {
		parser->opts.skipped[SKIP_SYSTEM_TRACE] += size > 0;
	}
	return true;
}

static int on_number(void *context, const char *text, size_t size)
{
	return on_scalar(context, text, size, true);
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
	return on_scalar(context, (const char *)text, size, false);
}

static int on_boolean(void *context, int value)
{
	struct chrome_parser *parser = context;
	const struct attribute attribute = {{parser->attribute_name, parser->attribute_name_size}};

	/* "error": false must not mark the span as failed. */
	if (parser->field == FIELD_ATTRIBUTE && (value || !attribute_is_error(&attribute)))
		keep_attribute(parser, strview_of(value ? "true" : "false"), false);
	return true;
}

#define IS(word) (size == sizeof(word) - 1 && !memcmp(key, word, sizeof(word) - 1))

static ALWAYS_INLINE int event_field(const unsigned char *key, size_t size)
{
	return IS("ph")     ? FIELD_PHASE
	       : IS("ts")   ? FIELD_TIME
	       : IS("dur")  ? FIELD_LENGTH
	       : IS("pid")  ? CHROME_PID
	       : IS("tid")  ? CHROME_TID
	       : IS("name") ? CHROME_NAME
	       : IS("args") ? FIELD_ARGS
	       : IS("cat")  ? CHROME_CATEGORY
	       : IS("loc")  ? CHROME_PLACE
	       : IS("id")   ? CHROME_ID
	       : IS("id2")  ? FIELD_IDS
			    : FIELD_NONE;
}

static ALWAYS_INLINE int reserved_field(const unsigned char *key, size_t size)
{
	return IS("detail")       ? CHROME_DETAIL
	       : IS("loc")        ? CHROME_PLACE
	       : IS("subscript")  ? CHROME_SUBSCRIPT
	       : IS("unfinished") ? CHROME_UNFINISHED
				  : FIELD_NONE;
}

bool chrome_is_reserved(struct strview name)
{
	while (name.size && *name.bytes == '@')
		name = (struct strview){name.bytes + 1, name.size - 1};
	return reserved_field((const unsigned char *)name.bytes, name.size) != FIELD_NONE;
}

static int argument_field(struct chrome_parser *parser, const unsigned char *key, size_t size)
{
	struct chrome_event *event = &parser->event;

	if ((!event->phase || event->phase == 'C') && event->values.size < VALUES_BYTES) {
		char *at = parser->values + event->values.size + sizeof(struct decimal);
		size_t kept = strnlen((const char *)key, min_u64(size, CHROME_TEXT_MAX / 2));

		*(char *)mempcpy(at, key, kept) = '\0';
		parser->key_size = kept + 1;
	}
	event->key_count++;
	event->is_sum |= IS("avg ms");

	const int field = reserved_field(key, size);

	if (field != FIELD_NONE || event->phase == 'C')
		return field;

	const bool is_escaped = size && *key == '@' &&
				chrome_is_reserved((struct strview){(const char *)key, size});
	const char *name = (const char *)key + is_escaped;

	parser->attribute_name_size = text_cut(name, size - is_escaped, ATTRIBUTE_NAME_MAX);
	memcpy(parser->attribute_name, name, parser->attribute_name_size);
	return IS("name") ? CHROME_GIVEN_NAME : FIELD_ATTRIBUTE;
}

static int on_key(void *context, const unsigned char *key, size_t size)
{
	struct chrome_parser *parser = context;
	bool is_inner = parser->event_depth && parser->depth == parser->event_depth + 1;
	int field = FIELD_NONE;

	parser->key_size = 0;
	if (likely(parser->depth == parser->event_depth))
		field = event_field(key, size);
	else if (is_inner && parser->inner == FIELD_ARGS)
		field = argument_field(parser, key, size);
	else if (is_inner && parser->inner == FIELD_IDS)
		field = IS("local") ? CHROME_LOCAL_ID : IS("global") ? CHROME_ID : FIELD_NONE;
	else if (parser->depth == 1 && IS("traceEvents"))
		field = FIELD_EVENTS;
	else if (parser->depth == 1 && IS("samples"))
		field = FIELD_SAMPLES;
	else if (parser->depth == 1 && IS("systemTraceEvents"))
		field = FIELD_SYSTEM_TRACE;
	else if (parser->depth == 1 && IS("evtap") && parser->opts.refuses_own && !parser->is_trace)
		return fail(parser, -ENOMSG);
	parser->field = field;
	return true;
}

static int enter(void *context)
{
	struct chrome_parser *parser = context;
	struct chrome_event *event = &parser->event;

	if (++parser->depth == parser->event_depth) {
		event->phase = 0;
		event->is_sum = false;
		event->time_ns = event->length_ns = CHROME_NO_TIME;
		event->values.size = event->key_count = parser->attributes.size = 0;
		event->offset = position(parser) - 1;
		for (size_t i = 0; i < CHROME_TEXTS; i++)
			event->texts[i].size = 0;
	} else if (parser->depth == parser->event_depth + 1) {
		parser->inner = parser->field;
	} else if (parser->depth == 2) {
		parser->in_samples = parser->field == FIELD_SAMPLES;
		parser->opts.skipped[SKIP_SYSTEM_TRACE] += parser->field == FIELD_SYSTEM_TRACE;
	} else if (parser->depth == 3) {
		parser->opts.skipped[SKIP_SAMPLE] += parser->in_samples;
	}
	parser->field = FIELD_NONE;
	parser->key_size = 0;
	return parser->depth < MOST_DEPTH || fail(parser, -EBADMSG);
}

static int on_array(void *context)
{
	struct chrome_parser *parser = context;

	parser->is_bare |= !parser->depth;
	parser->is_trace |= parser->field == FIELD_EVENTS;
	if (!parser->depth || parser->field == FIELD_EVENTS)
		parser->event_depth = parser->depth + 2;
	return enter(parser);
}

static int leave(void *context)
{
	struct chrome_parser *parser = context;

	parser->field = FIELD_NONE;
	parser->key_size = 0;
	if (parser->depth == parser->event_depth) {
		if (!parser->is_trace)
			return fail(parser, -ENOMSG);
		parser->event.size = position(parser) - parser->event.offset;
		parser->event.attributes = (struct strview){(const char *)parser->attributes.bytes,
							    parser->attributes.size};
		parser->opts.take(parser->opts.context, &parser->event);
	} else if (parser->depth + 1 == parser->event_depth) {
		parser->event_depth = 0;
	}
	parser->depth--;
	return true;
}

int chrome_parser_create(const struct chrome_parser_opts *opts, struct chrome_parser **out)
{
	static const yajl_callbacks callbacks = {
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = enter,
		.yajl_map_key = on_key,
		.yajl_end_map = leave,
		.yajl_start_array = on_array,
		.yajl_end_array = leave,
	};
	struct chrome_parser *parser = calloc(1, sizeof(*parser));

	if (!parser || !(parser->yajl = yajl_alloc(&callbacks, NULL, parser))) {
		free(parser);
		return -ENOMEM;
	}
	/* A file's name need not be UTF-8, and whatever shows a text makes it harmless. */
	yajl_config(parser->yajl, yajl_dont_validate_strings, 1);
	parser->opts = *opts;
	parser->field = FIELD_NONE;
	parser->event.values.bytes = parser->values;
	for (size_t i = 0; i < CHROME_TEXTS; i++)
		parser->event.texts[i].bytes = parser->texts[i];
	*out = parser;
	return 0;
}

void chrome_parser_destroy(struct chrome_parser *parser)
{
	if (!parser)
		return;
	yajl_free(parser->yajl);
	buffer_finish(&parser->attributes);
	free(parser);
}

static int on_parse_error(struct chrome_parser *parser, struct strview piece)
{
	size_t at = min_u64(yajl_get_bytes_consumed(parser->yajl), piece.size);

	if (!parser->is_trace)
		return -ENOMSG;
	/* A writer that streams a bare array leaves a comma after its last event. */
	if (parser->is_bare && parser->depth == 1 && at && piece.bytes[at - 1] == ']') {
		parser->has_ended = true;
		return 0;
	}

	unsigned char *cause = yajl_get_error(parser->yajl, false, NULL, 0);
	const char *text = parser->error ? "it is nested too deep" : chrome_name_mistake(piece, at);

	if (!cause)
		return -ENOMEM;
	text = text ? text : (const char *)cause;
	snprintf(parser->fault, sizeof(parser->fault), "at byte %" PRIu64 ": %.*s",
		 position(parser), (int)strcspn(text, "\n"), text);
	yajl_free_error(parser->yajl, cause);
	return -EBADMSG;
}

static int refuse_more(struct chrome_parser *parser, struct strview rest)
{
	for (size_t at = 0; at < rest.size; at++) {
		if (!strchr(" \t\r\n", rest.bytes[at])) {
			snprintf(parser->fault, sizeof(parser->fault),
				 "at byte %" PRIu64
				 ": there is more text after the closing bracket",
				 parser->offset + at + 1);
			return -EBADMSG;
		}
	}
	parser->offset += rest.size;
	return 0;
}

int chrome_parser_feed(struct chrome_parser *parser, const char *bytes, size_t size)
{
	size_t skip = parser->offset ? 0 : text_byte_order_mark(bytes, size);
	struct strview rest = {bytes + skip, size - skip};

	parser->offset += skip;
	while (rest.size && !parser->has_ended) {
		const struct strview before = rest;
		const struct strview piece = string_cutter_next(&parser->cutter, &rest);

		if (piece.size && yajl_parse(parser->yajl, (const unsigned char *)piece.bytes,
					     piece.size) != yajl_status_ok) {
			int err = on_parse_error(parser, piece);
			size_t used = min_u64(yajl_get_bytes_consumed(parser->yajl), before.size);

			if (err)
				return err;
			rest = (struct strview){before.bytes + used, before.size - used};
		}
		parser->offset += before.size - rest.size;
	}
	return parser->attributes.failed ? -ENOMEM : refuse_more(parser, rest);
}

int chrome_parser_end(const struct chrome_parser *parser)
{
	return !parser->is_trace ? -ENOMSG : parser->depth > parser->is_bare ? -ENODATA : 0;
}

const char *chrome_parser_fault(const struct chrome_parser *parser)
{
	return parser->fault;
}
