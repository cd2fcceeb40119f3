/* A bounded queue of requests, and the thread that posts them. Any thread may add to it. */
#pragma once

#include "cli/export/settings.h"

struct sender;

struct sender_opts {
	const struct otel_settings *settings;
	size_t request_bytes; /* before compression */
	uint64_t retry_ns;    /* a request is given up once it has failed for so long */
};

enum drop_cause {
	DROPPED_INNER,
	DROPPED_BACKLOG,
	DROPPED_REJECTED,
	DROPPED_UNDELIVERED,
	DROP_CAUSES,
};

/* Returns an exit status. Destroy `out` even on failure. */
int sender_create(const struct sender_opts *opts, struct sender **out);
void sender_destroy(struct sender *sender);

size_t sender_request_bytes(const struct sender *sender);

/*
 * Copies a request. If the queue is full it drops it, or with `may_wait` waits for room. Returns 0,
 * -ENOMEM, or with `may_wait` -ECANCELED once the receiver has been given up on.
 */
int sender_add(struct sender *sender, const struct buffer *request, uint64_t spans, bool may_wait);

/* Whether the rest of the queue should be kept for the traces that matter most. */
bool sender_is_behind(const struct sender *sender);

void sender_count_dropped(struct sender *sender, enum drop_cause cause, uint64_t spans);

/* Drops whatever has not gone in a few seconds from now. Safe in a signal handler. */
void sender_hurry(struct sender *sender);

/* Says how many spans have been dropped, if that has grown. At most one line a minute. */
void sender_report_drops(struct sender *sender);

/* Waits until the queue is empty, and prints the counts. Returns an exit status. */
int sender_close(struct sender *sender);
