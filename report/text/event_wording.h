/* The schema's wording of each event, as a series of phrases: some fixed words, then a field. */
#pragma once

#include "eventlog/event.h"

enum phrase_style {
	STYLE_END, /* no field, and no phrase follows */
	STYLE_U8,
	STYLE_U16,
	STYLE_U32,
	STYLE_U64,
	STYLE_I64,
	STYLE_TEXT,
	STYLE_SITE,
	STYLE_STRING, /* the `nth` of the field's strings */
	STYLE_LATER,  /* after a comma. Older runtimes lack it, and the line then ends */
	STYLE_HEX,
	STYLE_COUNTER,
	STYLE_LINE,     /* text, less a final newline */
	STYLE_INTERNED, /* text, then a u32 */
	STYLE_BINARY,
	STYLE_ARGUMENTS,
	STYLE_FILTERS,
	STYLE_STACK,
	STYLE_FRAMES,
	STYLE_ATTRIBUTE,
	STYLE_CAF,         /* a flag that follows `nth` strings */
	STYLE_TICKY_TABLE, /* an address that follows `nth` strings */
	STYLE_CENSUS,
	STYLE_STOP_STATUS,
	STYLE_CAPSET_KIND,
	STYLE_BREAKDOWN,
	STYLE_MESSAGE_TAG,
	STYLE_LOSS_CAUSE,
	STYLE_THREAD_STATE,
	STYLE_WAKER, /* of an EVENT_NATIVE_STATE, if it has one */
	STYLE_NATIVE_WAIT,
	STYLES,
};

#define PHRASE_WORDS 48

struct event_phrase {
	char words[PHRASE_WORDS]; /* padded, so that a copy has a constant size */
	uint8_t length;
	uint8_t style; /* enum phrase_style */
	uint8_t at;    /* in the payload */
	uint8_t width; /* the bytes that must be there */
	uint8_t nth;
};

/* NULL for a type that has no wording. */
const struct event_phrase *event_wording(uint16_t type);
