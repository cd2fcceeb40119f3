/* What a session writes to the LTTng module's pipe. Both ends are of one build, on one machine. */
#pragma once

#include <stdint.h>

#define LTTNG_MODULE_NAME "evtap-lttng"
#define LTTNG_TEXT_MAX 1000 /* longer names are cut */

/* The module's first argument. Raise it with any change below. */
#define LTTNG_WIRE_VERSION "1"

enum lttng_kind {
	LTTNG_SPAN_BEGIN,
	LTTNG_SPAN_END,
	LTTNG_GC_PAUSE,
	LTTNG_MARK,
	LTTNG_LOST,
	LTTNG_LAST,
};

/* A name and a category follow, each with a NUL, and then zeros up to a multiple of 8 bytes. */
struct lttng_record {
	uint16_t size; /* with what follows */
	uint8_t kind;
	uint8_t native : 1, ending : 2; /* enum span_end */
	uint32_t thread;
	uint64_t start_ns, end_ns; /* on CLOCK_MONOTONIC */
	int64_t number;            /* a span's subscript, or how many were lost */
};

#define LTTNG_RECORD_MAX (sizeof(struct lttng_record) + 2 * LTTNG_TEXT_MAX + 8)
