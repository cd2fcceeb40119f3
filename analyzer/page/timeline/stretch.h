/* Something that lasted from one time to another. web/timeline/model.js has the same numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum stretch_kind {
	STRETCH_THREAD, /* `state` is an enum thread_state; `what`, if blocked, an enum wait_reason
			 */
	STRETCH_CAP,    /* `state` is an enum cap_state */
	STRETCH_SPAN,   /* `state` is an enum span_end, and `what` the label's index */
	STRETCH_PAUSE,
	STRETCH_ARROW, /* an instant at which `cap` woke or moved the thread: an enum arrow */
};

enum cap_state {
	CAP_RUNNING, /* told by the thread's stretch */
	CAP_COLLECTING,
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
enum breed {
	BREED_HASKELL,
	BREED_NATIVE,
	BREED_STAND_IN, /* its id is a capability's number */
};

#define BREED_BITS 2

struct stretch {
	uint64_t from_ns, to_ns;
	uint32_t thread, what;
	uint16_t cap;
	uint8_t kind, state, breed;
	bool is_last;      /* its thread finished with it */
	bool is_outermost; /* of a span */
};

static inline uint64_t stretch_ns(const struct stretch *stretch)
{
	return stretch->to_ns - stretch->from_ns;
}

static inline uint64_t lane_key(uint32_t thread, enum breed breed)
{
	return (uint64_t)thread << BREED_BITS | breed;
}
