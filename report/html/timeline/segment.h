/* Something that lasted from one time to another. web/timeline/model.js has the same numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum segment_kind {
	SEGMENT_THREAD, /* `state` is an enum thread_state */
	SEGMENT_CAP,    /* `state` is an enum cap_activity */
	SEGMENT_SPAN,   /* `state` is an enum span_end */
	SEGMENT_PAUSE,
	SEGMENT_SAMPLED, /* only the shares of a native thread's states in it are known */
	SEGMENT_ARROW,   /* an instant at which a thread was woken or moved: an enum arrow */
};

enum segment_flag {
	SEGMENT_HAS_NUMBER = 1 << 0,
	/* Of a span. */
	SEGMENT_HAS_FAILED = 1 << 1,
	SEGMENT_IS_APART = 1 << 2, /* its thread did other work meanwhile, or came to it late */
	SEGMENT_IS_SERVED = 1 << 3,
	SEGMENT_IS_MADE = 1 << 4, /* a request to another service, or a child process */
	SEGMENT_IS_CUT_OFF = 1 << 5,
};

/* A SEGMENT_SAMPLED has the shares of running, runnable and blocked, from its lowest bits up. */
#define SHARE_BITS 10
#define SHARE_FULL 1000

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
	uint32_t thread;
	uint32_t number; /* a wait's waker, a request's status, a span's subscript, or shares */
	uint16_t what;   /* a wait's enum wait_reason, a span's label, or else a capability */
	uint8_t kind, state, thread_kind, flags;
	bool is_last;      /* its thread finished with it */
	bool is_outermost; /* of a span */
};

static inline uint64_t segment_ns(const struct segment *segment)
{
	return segment->to_ns - segment->from_ns;
}

static inline uint64_t track_key(uint32_t thread, enum thread_kind thread_kind)
{
	return (uint64_t)thread << THREAD_KIND_BITS | thread_kind;
}
