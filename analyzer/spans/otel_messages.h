/*
 * The messages of the Haskell package `opentelemetry`, in its three formats:
 *
 *     "ot1 begin span NAME"           each is about the thread's newest span
 *     "ot2 begin span SERIAL NAME"
 *     'O' 'T' 3 KIND SERIAL NAME      binary, with little-endian numbers of 8 bytes
 */
#pragma once

#include "base/names.h"

/* From OTEL_BEGIN on, these are the numbers in a binary message. */
enum otel_kind {
	OTEL_FOREIGN, /* it is not of this package */
	OTEL_BEGIN,
	OTEL_END,
	OTEL_TAG,
	OTEL_EVENT,
	OTEL_PARENT,
	OTEL_TRACE_ID,
	OTEL_SPAN_ID,
	OTEL_INSTRUMENT,
	OTEL_METRIC,
	OTEL_DAMAGED,
};

/* Its texts lie in the event. */
struct otel_message {
	enum otel_kind kind;
	bool has_serial;
	bool adds;       /* each of the instrument's metrics is a change of its value */
	uint64_t serial; /* of a span or an instrument */
	uint64_t span_id, trace_id;
	uint64_t amount; /* signed */
	struct strview name, value;
};

struct otel_message otel_parse_text(struct strview text);
struct otel_message otel_parse_binary(struct strview bytes);
