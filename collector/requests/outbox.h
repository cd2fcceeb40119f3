/*
 * The events of one process's requests, in time order, on their way to its stream. Some must wait
 * for what happens next, and hold up those behind them for a bounded time.
 */
#pragma once

#include "collector/requests/names.h"
#include "collector/stream.h"

/* A request whose name depends on its answer. The texts follow it in its allocation. */
struct unnamed {
	unsigned flags;     /* a note's */
	struct route route; /* of Redis, `line` is the command */
};

struct outgoing {
	uint64_t time_ns;
	uint16_t type;
	bool may_be_inside; /* an end, which the next note of its thread may add to */
	const struct request_name *name;
	struct unnamed *unnamed;
	char *detail; /* under REVEAL; or NULL */
	union {
		struct request_begin_fields begin;
		struct request_trace_fields trace;
		struct request_end_fields end;
	};
};

struct outbox {
	struct request_names *names;
	struct buffer events; /* of struct outgoing */
	uint64_t first; /* events are numbered. This is that of the first in `events`, less 1 */
	int err;
};

/* A zeroed event, which lasts until the next is added. NULL when memory runs out. */
struct outgoing *outbox_add(struct outbox *outbox, uint16_t type, uint64_t time_ns);

/* The number of the latest event. */
static inline uint64_t outbox_latest(const struct outbox *outbox)
{
	return outbox->first + BUFFER_COUNT(&outbox->events, struct outgoing);
}

/* NULL if it has gone out, or if the number is 0. */
static inline struct outgoing *outbox_find(const struct outbox *outbox, uint64_t number)
{
	return number > outbox->first
		       ? &BUFFER_ITEMS(&outbox->events, struct outgoing)[number - outbox->first - 1]
		       : NULL;
}

/* Names the request now if the name is known to be real, and otherwise once that has shown. */
void outbox_name(struct outbox *outbox, struct outgoing *begin, unsigned flags, struct route route);

/* The answer has shown whether there is such a route or command. */
void outbox_settle(struct outbox *outbox, struct outgoing *begin, bool is_found);

/*
 * Sends what need wait no longer, given that all notes before `read_ns` have been taken. Returns
 * the time of the first event that stays, or TIME_NEVER. `defined` has a flag for each site.
 */
uint64_t outbox_flush(struct outbox *outbox, struct stream *stream, bool *defined,
		      uint64_t read_ns);

void outbox_finish(struct outbox *outbox);
