/* The clients that receive a session's events as a recording. Times are the collector's. */
#pragma once

#include "live/recorder.h"
#include "live/replay.h"
#include "live/socket/server.h"

/* The longest delay before an event is passed to a recording. */
#define RECORDING_PACE_NS (20 * NS_PER_MS)

/* For how long an answer waits for a source that holds the watermark back. */
#define PATIENCE_NS (500 * NS_PER_MS)

struct subscription {
	bool open;
	struct client_message *request; /* that waits for its answer, or NULL */
	bool from_flight; /* the client gets only `past`, a clip of the flight recorder */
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
	/* The session has one client. It gets every event, and the session waits for it. */
	bool exclusive;
	bool closing; /* each client gets one more answer, which must be the end of its recording */

	struct subscription slots[SERVER_CLIENT_SLOTS];
	size_t count;
};

/* Takes a request for events. A client's first one opens its subscription. */
void subscriptions_request(struct subscriptions *subscriptions, struct client_message *message);

/* Closes the subscription of a client that has hung up, if it has one. */
void subscriptions_cancel(struct subscriptions *subscriptions, size_t slot);

/* Whether the session should stop polling until its client has read more. */
bool subscriptions_are_full(const struct subscriptions *subscriptions);

/* The next time at which a drain must stop, or TIME_NEVER. */
uint64_t subscriptions_next_edge(const struct subscriptions *subscriptions);

void subscriptions_feed(struct subscriptions *subscriptions, const struct event_batch *batch);

/* After each drain: starts and ends those that are due, and answers. `last` ends them all. */
void subscriptions_settle(struct subscriptions *subscriptions, bool last);

void subscriptions_finish(struct subscriptions *subscriptions);
