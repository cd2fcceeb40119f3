/* The schema as data, for code that treats every type of event alike. */
#pragma once

#include "eventlog/event.h"

enum field_kind {
	FIELD_NONE, /* follows the last field */
	FIELD_U8,
	FIELD_U16,
	FIELD_U32,
	FIELD_U64,
	FIELD_I64,
	FIELD_TIME,
	FIELD_THREAD,
	FIELD_TID,
	FIELD_SITE,
	FIELD_OPT_U8,
	FIELD_OPT_U16,
	FIELD_OPT_U32,
	FIELD_OPT_U64,
	FIELD_TEXT,
	FIELD_STRINGS,
};

#define EVENT_FIELDS_MAX 10

struct event_field {
	uint8_t kind;  /* enum field_kind */
	uint8_t bytes; /* 0 for the rest of the payload */
};

/* By type. A type that the schema lacks has no fields. */
extern const struct event_field event_fields[EVENT_TYPES][EVENT_FIELDS_MAX];

static inline enum field_kind event_field_kind(uint16_t type, size_t index)
{
	return type < EVENT_TYPES ? event_fields[type][index].kind : FIELD_NONE;
}
