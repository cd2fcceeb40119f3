/*
 * Makes the events of one process's requests out of its host's notes: it pairs each with its
 * answer, and gives it a name. It trusts nothing in a note. Times are in the merge's base.
 */
#pragma once

#include <sys/types.h>

#include "collector/requests/outbox.h"

#define TRAILS 16

/* Names a request that was open. It may have ended since, and its place gone to another. */
struct exchange_ref {
	uint32_t id, serial; /* the id is 0 for none */
};

/* What one thread's latest note was about. See upstream.c. */
struct trail {
	uint32_t tid;
	struct exchange_ref read;     /* a served request that it has just read */
	struct exchange_ref made;     /* a made one, whose answer it has just read, */
	struct exchange_ref made_for; /* which may have been for this served one */
	uint64_t made_end;            /* in the outbox, if that has ended */
};

struct request_tracker {
	struct outbox outbox;
	uint64_t origin_ns;      /* CLOCK_MONOTONIC at time 0 */
	struct buffer peers;     /* of struct peer *, by connection */
	struct buffer exchanges; /* of struct exchange, by id less 1 */
	uint32_t first_free, serial;
	struct map children; /* by pid: an id */
	size_t statement_count;
	struct trail trails[TRAILS];

	uint64_t dropped;            /* requests that found no room, since the last poll */
	unsigned unreadable, told;   /* bits, by enum unreadable */
	uint64_t next_ring_check_ns; /* 0 unless it listens, and has served nothing */
};

/* `bytes` are a struct traffic_note and its text, and have STRVIEW_PADDING after them. */
void request_tracker_take(struct request_tracker *tracker, uint32_t tid, uint64_t time_ns,
			  const uint8_t *bytes, size_t size);

/* Notes are missing, or the process has called exec: no open request will have an end. */
void request_tracker_abandon(struct request_tracker *tracker, uint64_t time_ns);

/* The next thing that the user should be told once, or NULL. `pid` may be 0. */
const char *request_tracker_next_notice(struct request_tracker *tracker, pid_t pid,
					uint64_t now_ns);

void request_tracker_finish(struct request_tracker *tracker);
