/* The clients who take a session's events as a recording. Times are the collector's. */
#pragma once

#include "live/recorder.h"
#include "live/replay.h"
#include "live/socket/server.h"

/* How long an event may wait for a recording to take it. */
#define RECORDING_PACE_NS (20 * NS_PER_MS)

/* For how long an answer waits for a source that holds the watermark back. */
#define PATIENCE_NS (500 * NS_PER_MS)

struct subscription {
	bool open;
	unsigned serial;  /* of the slot's client */
	bool from_flight; /* the client gets `past`, which is taken when it ends, and no more */
	struct replay past;
	int past_err;
	struct recorder recorder;
	uint64_t edge_ns; /* when it starts or, once the recorder is on, ends */
	uint64_t length_ns;
	uint64_t answered_ns;
	bool ended;
	struct buffer rest; /* its last bytes, once it has ended */
};

struct subscriptions {
	struct server *server;
	struct collector *collector;
	struct analyzer *analyzer;
	struct flight *flight;
	/* The session runs for its one client: it waits for that one, who gets all from the start.
	 */
	bool exclusive;
	bool closing; /* each client gets one more answer, which must be the end of its recording */

	struct subscription slots[SERVER_CLIENT_SLOTS];
	size_t count;
};

/* Before each poll: notes who has come and gone. */
void subscriptions_update(struct subscriptions *subscriptions);

/* Whether the session should poll no more until its client has taken what waits. */
bool subscriptions_are_full(const struct subscriptions *subscriptions);

/* The next time at which a drain must stop, or TIME_NEVER. */
uint64_t subscriptions_next_edge(const struct subscriptions *subscriptions);

void subscriptions_feed(struct subscriptions *subscriptions, const struct event_batch *batch);

/* After each drain: starts and ends those that are due, and answers. `last` ends them all. */
void subscriptions_settle(struct subscriptions *subscriptions, bool last);

void subscriptions_finish(struct subscriptions *subscriptions);
