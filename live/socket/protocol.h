/*
 * What goes over a traced process's socket. The client sends one request and reads one reply at a
 * time. As the process exits it sends one more reply, unasked, to the client's latest request.
 */
#pragma once

#include <stdint.h>

#include "snapshot/snapshot.h"

/* Raise the first term with any change to this file. */
#define PROTOCOL_VERSION (5000 + SNAPSHOT_LAYOUT)

/*
 * The socket's abstract name is this prefix, then VERSION.PID.NONCE, with the pid as the process
 * itself sees it. The nonce keeps anyone from taking the name first. Nothing in a name is trusted.
 */
#define PROTOCOL_NAME_PREFIX "evtap."

enum request_kind {
	REQUEST_SNAPSHOT,
	REQUEST_PERIOD,
	/* The next bytes of a recording. The first request starts it, and gives its length or 0. */
	REQUEST_EVENTS,
	/* The same, of what the session has kept up to now. */
	REQUEST_PAST_EVENTS,
	/* The same, of the flight recorder, even if the session runs for this client alone. */
	REQUEST_FLIGHT,
	/*
	 * So many bytes follow as the argument says: NAME=VALUE words, each ending in NUL. The
	 * answer has the settings in the same form or, with -EINVAL, why none was changed.
	 */
	REQUEST_SETTINGS,
	REQUEST_SAMPLED_PERIOD, /* stacks are sampled during it, even if they otherwise are not */
};

#define REQUEST_TEXT_MAX 16384

/* As the length in a REQUEST_EVENTS, this ends a recording that is under way. */
#define EVENTS_END_NOW 1

/* As the `err` of a reply, this marks the last bytes of a recording. */
#define REPLY_END_OF_EVENTS 1

struct request {
	uint64_t kind;
	uint64_t argument; /* an enum snapshot_scope, or the period's length in nanoseconds */
};

static inline bool request_is_for_events(const struct request *request)
{
	return request->kind >= REQUEST_EVENTS && request->kind <= REQUEST_FLIGHT;
}

struct reply {
	struct request request;
	int32_t err;        /* 0 or a negative errno */
	uint32_t last;      /* 1 if the server hangs up after this */
	uint64_t size;      /* of the snapshot or the bytes that follow */
	uint64_t origin_ns; /* CLOCK_MONOTONIC at the time 0 of those */
};
