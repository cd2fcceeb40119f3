#include "cli/probes/own_spans.h"

#include <errno.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/target/target.h"
#include "collector/wire/log.h"
#include "live/socket/client.h"
#include "live/socket/namespaces.h"

#define FIRST_TRIES 25 /* each waits a fraction of a second */

struct own_spans {
	struct source source;
	struct client *client;
	struct wire_log wire;
	uint64_t origin_ns;
	const uint64_t *_Atomic origin; /* points to that */
	bool has_ended;
};

/* Waits for the process's next portion. Returns as client_events(). */
static int fetch(struct own_spans *self, bool last)
{
	struct buffer bytes = {0};
	const int more = client_events(
		self->client, (struct request){REQUEST_EVENTS, last ? EVENTS_END_NOW : 0}, &bytes);

	if (bytes.size)
		buffer_append(&self->wire.unread, bytes.bytes, bytes.size);
	buffer_finish(&bytes);
	return more;
}

static int own_spans_poll(struct source *source, struct source_poll *poll)
{
	struct own_spans *self = container_of(source, struct own_spans, source);
	struct wire_log *wire = &self->wire;
	int err = wire->notes ? 0 : wire_log_init(wire, poll->merge, poll->origin_ns);

	if (!err && !self->has_ended) {
		const int more = fetch(self, poll->last);

		err = wire->unread.failed ? -ENOMEM : wire_log_take(wire);
		self->has_ended = more <= 0 && (more != -ETIMEDOUT || poll->last);
		if (!err && self->has_ended)
			err = wire_log_break(wire, true);
	}
	poll->exhausted |= self->has_ended;
	if (self->has_ended || err)
		return err;
	wire->released_ns = max_u64(wire->released_ns, min_u64(wire->flush_ns, poll->now_ns));
	poll->watermark_ns = min_u64(poll->watermark_ns, wire->released_ns);
	return poll->last ? SOURCE_MORE : 0;
}

static void own_spans_destroy(struct source *source)
{
	struct own_spans *self = container_of(source, struct own_spans, source);

	client_destroy(self->client);
	wire_log_finish(&self->wire);
	free(self);
}

int own_spans_open(pid_t pid, uint64_t *origin_ns, struct source **out)
{
	if (namespace_is_foreign(pid, "pid") || namespace_is_foreign(pid, "time"))
		return complain("process %d is in another pid or time namespace; run evtap in its "
				"container, for example with nsenter --target %d --pid --mount",
				pid, pid);

	struct own_spans *self = calloc(1, sizeof(*self));

	if (!self)
		return complain("out of memory");
	self->source = (struct source){own_spans_poll, own_spans_destroy};
	self->origin = &self->origin_ns;
	self->wire.clock_zero_ns = &self->origin;

	int err = client_create(pid, &self->client);

	/* The checkpoint comes first, and no other source's event may be earlier than it. */
	for (int i = 0; !err && !self->wire.unread.size; i++) {
		const int more = fetch(self, false);

		err = more > 0 || more == -ETIMEDOUT ? (i < FIRST_TRIES ? 0 : -ETIMEDOUT)
		      : more                         ? more
						     : -ESRCH;
	}
	if (err) {
		own_spans_destroy(&self->source);
		return target_explain_pid(pid, err);
	}
	*origin_ns = self->origin_ns = client_origin_ns(self->client);
	*out = &self->source;
	return STATUS_DONE;
}
