#include "live/socket/subscriptions.h"

#include <errno.h>

#define for_each_open(name, subscriptions)                                                         \
	for (struct subscription * (name) = (struct subscription *)(subscriptions)->slots;         \
	     (subscriptions)->count && (name) < (subscriptions)->slots + SERVER_CLIENT_SLOTS;      \
	     (name)++)                                                                             \
		if ((name)->open)

static void close_subscription(struct subscriptions *subscriptions,
			       struct subscription *subscription)
{
	recorder_finish(&subscription->recorder);
	replay_finish(&subscription->past);
	buffer_finish(&subscription->rest);
	*subscription = (struct subscription){0};
	subscriptions->count--;
}

static void start(struct subscriptions *subscriptions, struct subscription *subscription,
		  uint64_t end_ns)
{
	recorder_init(&subscription->recorder, subscriptions->analyzer);
	subscription->recorder.unbounded = subscriptions->exclusive;
	subscription->edge_ns = end_ns;
}

static void open_subscription(struct subscriptions *subscriptions, struct client_message *message)
{
	struct subscription *subscription = &subscriptions->slots[message->slot];
	const struct request *request = &message->request;
	uint64_t now_ns = collector_now_ns(subscriptions->collector);
	bool past = request->kind != REQUEST_EVENTS;
	bool from_flight = request->kind == REQUEST_FLIGHT || (past && !subscriptions->exclusive);

	if (from_flight && !subscriptions->flight->size_bytes) {
		server_answer(subscriptions->server, message, -ENOTSUP, NULL, 0);
		return;
	}
	*subscription = (struct subscription){
		.open = true,
		.from_flight = from_flight,
		.edge_ns = now_ns,
		.length_ns = request->argument ? min_u64(request->argument, TIME_NEVER / 2)
					       : TIME_NEVER / 2,
	};
	subscriptions->count++;
	if (!from_flight && subscriptions->exclusive && (past || !request->argument))
		start(subscriptions, subscription, past ? now_ns : TIME_NEVER);
}

void subscriptions_request(struct subscriptions *subscriptions, struct client_message *message)
{
	struct subscription *subscription = &subscriptions->slots[message->slot];

	if (!subscription->open)
		open_subscription(subscriptions, message);
	if (!subscription->open)
		return;
	subscription->request = message;
	if (message->request.kind == REQUEST_EVENTS && message->request.argument == EVENTS_END_NOW)
		subscription->edge_ns =
			min_u64(subscription->edge_ns, collector_now_ns(subscriptions->collector));
}

void subscriptions_cancel(struct subscriptions *subscriptions, size_t slot)
{
	struct subscription *subscription = &subscriptions->slots[slot];

	if (subscription->request)
		server_answer(subscriptions->server, subscription->request, -ECANCELED, NULL, 0);
	if (subscription->open)
		close_subscription(subscriptions, subscription);
}

bool subscriptions_are_full(const struct subscriptions *subscriptions)
{
	return subscriptions->exclusive &&
	       recorder_waiting(&subscriptions->slots[0].recorder) > 2 * RECORDER_PORTION;
}

uint64_t subscriptions_next_edge(const struct subscriptions *subscriptions)
{
	uint64_t edge_ns = TIME_NEVER;

	for_each_open (subscription, subscriptions) {
		if (!subscription->ended)
			edge_ns = min_u64(edge_ns, subscription->edge_ns);
	}
	return edge_ns;
}

void subscriptions_feed(struct subscriptions *subscriptions, const struct event_batch *batch)
{
	for_each_open (subscription, subscriptions)
		recorder_feed(&subscription->recorder, batch);
}

static void take_past(struct subscriptions *subscriptions, struct subscription *subscription)
{
	flight_feed(subscriptions->flight, &(struct event_batch){0});
	subscription->past_err = flight_clip(subscriptions->flight, 0, &subscription->past.clip);
	subscription->past.to_ns = analyzer_now_ns(subscriptions->analyzer) + 1;
	subscription->ended = true;
}

/* Writes a small portion at a time, so that polling is not delayed. Returns as replay_write(). */
static int write_past(const struct subscriptions *subscriptions, struct subscription *subscription,
		      struct buffer *bytes)
{
	int more = subscription->past_err;

	while (more >= 0 && (more = replay_write(&subscription->past, bytes)) &&
	       subscriptions->closing)
		continue;
	return more;
}

static void pass_edges(struct subscriptions *subscriptions, struct subscription *subscription,
		       bool last)
{
	uint64_t drained_ns = collector_drained_ns(subscriptions->collector);

	if (subscription->from_flight) {
		if (last || drained_ns >= subscription->edge_ns ||
		    collector_now_ns(subscriptions->collector) >
			    subscription->edge_ns + PATIENCE_NS)
			take_past(subscriptions, subscription);
		return;
	}
	if (!recorder_is_on(&subscription->recorder) &&
	    (last || drained_ns >= subscription->edge_ns))
		start(subscriptions, subscription, drained_ns + subscription->length_ns);
	recorder_advance(&subscription->recorder);
	if (last || drained_ns >= subscription->edge_ns) {
		recorder_take(&subscription->recorder, true, &subscription->rest);
		subscription->ended = true;
	}
}

static void answer(struct subscriptions *subscriptions, struct subscription *subscription)
{
	uint64_t now_ns = collector_now_ns(subscriptions->collector);
	struct buffer bytes = subscription->rest;

	if (!subscription->request)
		return;

	bool worth_it = now_ns >= subscription->answered_ns + RECORDING_PACE_NS / 2 ||
			recorder_waiting(&subscription->recorder) >= RECORDER_PORTION;

	if (!subscription->ended &&
	    (subscriptions->closing || !worth_it || subscription->from_flight))
		return;
	subscription->rest = (struct buffer){0};
	subscription->answered_ns = now_ns;
	if (recorder_is_on(&subscription->recorder))
		recorder_take(&subscription->recorder, false, &bytes);

	int more = subscription->from_flight ? write_past(subscriptions, subscription, &bytes)
		   : bytes.failed            ? -ENOMEM
					     : !subscription->ended;

	server_answer(subscriptions->server, subscription->request,
		      more < 0 ? more
		      : more   ? 0
			       : REPLY_END_OF_EVENTS,
		      bytes.bytes, bytes.size);
	subscription->request = NULL;
	if (more <= 0)
		close_subscription(subscriptions, subscription);
}

void subscriptions_settle(struct subscriptions *subscriptions, bool last)
{
	for_each_open (subscription, subscriptions) {
		if (!subscription->ended)
			pass_edges(subscriptions, subscription, last);
		answer(subscriptions, subscription);
	}
}

void subscriptions_finish(struct subscriptions *subscriptions)
{
	for_each_open (subscription, subscriptions)
		close_subscription(subscriptions, subscription);
}
