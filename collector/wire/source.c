#include "collector/wire/source.h"

#include <errno.h>
#include <stdlib.h>

#include "base/error.h"
#include "collector/wire/log.h"

#define CHUNK_SIZE (128u << 10)
#define POLL_DELAY_MS 10

/* The most memory for events that wait for other capabilities: in the command, and in a host. */
#define HELD_MAX (96u << 20)
#define GUEST_HELD_MAX (16u << 20)

/* How long events wait for a capability that is not known yet, and for one that is quiet. */
#define SETTLING_NS NS_PER_S
#define FIRST_WAIT_NS (2 * NS_PER_S)
#define LONGEST_WAIT_NS (32 * NS_PER_S)

/* At our host's exit, its last blocks may still be on their way. */
#define EXIT_QUIET_NS (200 * NS_PER_MS)
#define EXIT_WAIT_NS NS_PER_S

#define HINT_NS (2 * NS_PER_S)

/* Times are on our clock, except where said. */
struct wire_source {
	struct source source;
	struct wire_source_opts opts;
	struct endpoint endpoint; /* a copy, to which `opts` points */
	struct wire_log wire;

	uint64_t began_ns;   /* once a file's past is read; else at the first poll; or TIME_NEVER */
	uint64_t settled_ns; /* when the present log's capabilities count as known; or TIME_NEVER */
	uint64_t received_ns, exit_ns;
	uint64_t wait_ns;
	uint64_t waiting_since_ns, waiting_to_ns; /* the latter is the merge's time then */
	bool over, hinted;
};

static bool is_flowing(const struct wire_log *wire)
{
	return wire->state == WIRE_FLOWING && !wire->log.ended;
}

/* Returns 1 if there may be more at once, 0 if not, or a negative errno. */
static int take(struct wire_source *self, uint64_t now_ns)
{
	struct byte_source *input = &self->opts.input;
	uint8_t *room = buffer_reserve(&self->wire.unread, CHUNK_SIZE);

	if (!room)
		return -ENOMEM;

	ssize_t got = byte_source_read(input, room, CHUNK_SIZE);

	if (got > 0) {
		self->wire.unread.size += got;
		self->received_ns = now_ns;
	}

	int err = wire_log_take(&self->wire);

	if (err || got)
		return err ? err : got > 0;
	self->over = !self->opts.length_ns || !(input->endpoint || input->path || input->is_file);
	self->settled_ns = TIME_NEVER;
	return wire_log_break(&self->wire, self->over || self->exit_ns);
}

/* The time up to which the blocks so far hold every event. */
static uint64_t whole_to(const struct wire_log *wire)
{
	return wire->is_recording ? wire->flush_ns : ghc_log_watermark(&wire->log);
}

/* The earliest watermark that empties one reader. */
static uint64_t least_watermark(const struct wire_log *wire, uint64_t all_ns)
{
	ghc_log_for_each_cap_reader (reader, &wire->log) {
		if (stream_backlog(reader->stream))
			all_ns = min_u64(all_ns, reader->floor_ns + 1);
	}
	return all_ns;
}

/* The watermark for events that have waited long enough. The wait doubles after a late block. */
static uint64_t overdue(struct wire_source *self, uint64_t now_ns, uint64_t all_ns)
{
	uint64_t time_ns = self->waiting_to_ns;

	if (self->wire.late_blocks)
		self->wait_ns = min_u64(2 * self->wait_ns, LONGEST_WAIT_NS);
	self->wire.late_blocks = 0;
	if (!self->opts.foreign_clock)
		return now_ns - min_u64(now_ns, self->wait_ns);
	if (time_ns > self->wire.released_ns)
		return now_ns - self->waiting_since_ns < self->wait_ns ? 0 : time_ns;
	self->waiting_since_ns = now_ns;
	self->waiting_to_ns = all_ns;
	return 0;
}

static uint64_t watermark(struct wire_source *self, uint64_t now_ns, bool full)
{
	const struct wire_log *wire = &self->wire;
	uint64_t all_ns = self->opts.foreign_clock ? wire->latest_ns + 1 : now_ns;
	uint64_t time_ns = full ? least_watermark(wire, all_ns) : 0;
	bool prompt = self->opts.length_ns == TIME_NEVER;

	if (self->over)
		return self->opts.foreign_clock ? TIME_NEVER : now_ns;
	if (prompt && wire->has_run && !is_flowing(wire) &&
	    (self->opts.foreign_clock || wire->state != WIRE_NO_BLOCK))
		return all_ns;
	if (is_flowing(wire) && self->settled_ns == TIME_NEVER)
		self->settled_ns = now_ns + SETTLING_NS;
	if (wire->is_recording || (prompt && now_ns >= self->settled_ns) ||
	    (self->opts.input.is_file && self->began_ns == now_ns))
		time_ns = max_u64(time_ns, whole_to(wire));
	if (prompt && (wire->has_run || !self->opts.foreign_clock))
		time_ns = max_u64(time_ns, overdue(self, now_ns, all_ns));
	return min_u64(time_ns, all_ns);
}

static bool is_time_up(const struct wire_source *self, uint64_t now_ns)
{
	const struct wire_source_opts *opts = &self->opts;

	return (opts->stop && atomic_load_explicit(opts->stop, memory_order_relaxed)) ||
	       (opts->length_ns && now_ns >= self->began_ns &&
		now_ns - self->began_ns >= opts->length_ns);
}

/* In a host that is exiting: whether the last poll should be followed by another. */
static bool should_poll_again(struct wire_source *self, uint64_t now_ns, bool more)
{
	const struct byte_source *input = &self->opts.input;

	if (now_ns - self->exit_ns < EXIT_WAIT_NS &&
	    (more || (input->fd >= 0 && !self->wire.log.ended &&
		      now_ns - max_u64(self->received_ns, self->exit_ns) < EXIT_QUIET_NS))) {
		byte_source_wait(input, POLL_DELAY_MS);
		return true;
	}
	if (!self->wire.log.format)
		self->opts.say("no eventlog came from %s: %s", input->endpoint->name,
			       input->dial_err ? errno_text(-input->dial_err)
					       : "it sent no header");
	return false;
}

/* While the delay is 0 the session answers no request, so answers cover the whole stream. */
static uint64_t poll_delay_ns(struct wire_source *self, uint64_t now_ns, bool more)
{
	if (self->over || self->opts.length_ns)
		return more && !self->over ? 0 : POLL_DELAY_MS * NS_PER_MS;
	if (!self->hinted && now_ns - self->began_ns > HINT_NS) {
		self->hinted = true;
		self->opts.say("reading until the stream ends; press Ctrl-C for the figures so "
			       "far, or use --for");
	}
	if (!more)
		byte_source_wait(&self->opts.input, POLL_DELAY_MS);
	return 0;
}

static int wire_source_poll(struct source *source, struct source_poll *poll)
{
	struct wire_source *self = container_of(source, struct wire_source, source);
	struct wire_log *wire = &self->wire;
	bool guest = !self->opts.foreign_clock, first = !wire->notes;
	int err = first ? wire_log_init(wire, poll->merge, poll->origin_ns) : wire_log_tidy(wire);
	bool full = merge_held_bytes(poll->merge) > (guest ? GUEST_HELD_MAX : HELD_MAX);
	int more = full && !guest;

	if (err)
		return err;
	if (poll->last && !self->exit_ns)
		self->exit_ns = poll->now_ns;
	self->over |= poll->last && !guest;
	/* A period starts after the first poll, so that poll must not read its events. */
	if (!self->over && !full &&
	    (!first || self->opts.length_ns == TIME_NEVER || self->opts.input.is_file))
		more = take(self, poll->now_ns);
	if (more < 0)
		return more;
	if (!more && self->began_ns == TIME_NEVER)
		self->began_ns = poll->now_ns;
	self->over |= is_time_up(self, poll->now_ns);

	uint64_t time_ns = max_u64(wire->released_ns, watermark(self, poll->now_ns, full));

	if (time_ns > wire->released_ns || poll->last)
		err = wire_log_mark_start(wire);
	wire->released_ns = wire->has_run || guest ? time_ns : 0;
	poll->watermark_ns = min_u64(poll->watermark_ns, wire->has_run || guest ? time_ns : 0);
	poll->poll_delay_ns = min_u64(poll->poll_delay_ns, poll_delay_ns(self, poll->now_ns, more));
	poll->exhausted |= self->over && !guest;
	if (err || !poll->last || !guest)
		return err;
	return should_poll_again(self, poll->now_ns, more) ? SOURCE_MORE : 0;
}

static void wire_source_destroy(struct source *source)
{
	struct wire_source *self = container_of(source, struct wire_source, source);

	byte_source_finish(&self->opts.input);
	wire_log_finish(&self->wire);
	free(self);
}

int wire_source_create(const struct wire_source_opts *opts, struct source **out)
{
	struct wire_source *self = malloc(sizeof(*self));
	struct byte_source input = opts->input;

	if (!self) {
		byte_source_finish(&input);
		return -ENOMEM;
	}
	*self = (struct wire_source){
		.source = {.poll = wire_source_poll, .destroy = wire_source_destroy},
		.opts = *opts,
		.wire = {.foreign_clock = opts->foreign_clock,
			 .clock_zero_ns = opts->clock_zero_ns},
		.began_ns = TIME_NEVER,
		.settled_ns = TIME_NEVER,
		.wait_ns = FIRST_WAIT_NS,
	};
	if (input.endpoint)
		self->opts.input.endpoint =
			memcpy(&self->endpoint, input.endpoint, sizeof(self->endpoint));
	if (!buffer_append(&self->wire.unread, opts->head.bytes, opts->head.size)) {
		wire_source_destroy(&self->source);
		return -ENOMEM;
	}
	*out = &self->source;
	return 0;
}
