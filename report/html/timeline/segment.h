/* Something that lasted from one time to another. web/timeline/model.js has the same numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum segment_kind {
	SEGMENT_THREAD, /* `state` is an enum thread_state, and `what` an enum wait_reason */
	SEGMENT_CAP,    /* `state` is an enum cap_activity */
	SEGMENT_SPAN,   /* `state` is an enum span_end, and `what` the label's index */
	SEGMENT_PAUSE,
	SEGMENT_ARROW, /* an instant at which `cap` woke or moved the thread: an enum arrow */
};

enum cap_activity {
	CAP_RUNNING,    /* taken from the thread's segment */
	CAP_COLLECTING, /* these three in the order of enum gc_phase */
	CAP_GC_WAITING,
	CAP_SYNCING, /* it has asked for a collection, and others have yet to stop */
	CAP_LOST,
	CAP_STATES,
};

enum arrow {
	ARROW_WAKE_UP,
	ARROW_MIGRATION,
};

/* A thread's key is its id, shifted left, and one of these. */
enum thread_kind {
	THREAD_KIND_HASKELL,
	THREAD_KIND_NATIVE,
	THREAD_KIND_UNKNOWN, /* its id is a capability's number */
};

#define THREAD_KIND_BITS 2

struct segment {
	uint64_t from_ns, to_ns;
	uint32_t thread, what;
	uint16_t cap;
	uint8_t kind, state, thread_kind;
	bool is_last;                  /* its thread finished with it */
	bool is_outermost, has_failed; /* of a span */
};

static inline uint64_t segment_ns(const struct segment *segment)
{
	return segment->to_ns - segment->from_ns;
}

static inline uint64_t track_key(uint32_t thread, enum thread_kind thread_kind)
{
	return (uint64_t)thread << THREAD_KIND_BITS | thread_kind;
}
