/* What each type of event says: a series of phrases, each some fixed words and then a field. */
#pragma once

#include <stdint.h>

enum phrase_field {
	FIELD_END, /* none, and no phrase follows */
	FIELD_U8,
	FIELD_U16,
	FIELD_U32,
	FIELD_U64,
	FIELD_LATER_U64, /* after a comma. Older runtimes lack it, and the line then ends */
	FIELD_I64,
	FIELD_HEX64,
	FIELD_REST,     /* text, to the payload's end */
	FIELD_LINE,     /* the same, less a final newline */
	FIELD_STRING,   /* the `nth` of the strings that start at `at` */
	FIELD_INTERNED, /* text, then a u32 */
	FIELD_BINARY,
	FIELD_ARGUMENTS,
	FIELD_FILTERS,
	FIELD_STACK,
	FIELD_CAF,         /* a flag that follows `nth` strings */
	FIELD_TICKY_TABLE, /* an address that follows `nth` strings */
	FIELD_CENSUS,
	FIELD_STOP_STATUS,
	FIELD_CAPSET_KIND,
	FIELD_BREAKDOWN,
	FIELD_MESSAGE_TAG,
	FIELD_LOSS_CAUSE,
	FIELD_SITE,
};

#define PHRASE_WORDS 48

struct event_phrase {
	char words[PHRASE_WORDS]; /* padded, so that a copy has a constant size */
	uint8_t length;
	uint8_t field; /* enum phrase_field */
	uint8_t at;    /* in the payload */
	uint8_t width; /* the bytes that must be there */
	uint8_t nth;
};

#define WORDED_TYPES 942

/* NULL for a type that we do not know. */
extern const struct event_phrase *const event_wordings[WORDED_TYPES];
