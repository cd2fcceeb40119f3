#include "collector/rings/source.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "collector/rings/reader.h"
#include "runtime/functions.h"
#include "runtime/tsc.h"

/* How many slots a poll reads, of all rings and of one. This keeps the streams small. */
#define POLL_SLOTS 32768
#define QUOTA_MAX 4096
#define QUOTA_MIN 256

/* The pool outlasts the longest pause at any rate that the analyzer can keep up with. */
#define POLL_DELAY_SILENT_NS (36 * NS_PER_MS) /* waking is nearly all that an idle host pays for   \
					       */
#define SILENCE_NS NS_PER_S
#define POLL_DELAY_MAX_NS (25 * NS_PER_MS)
#define POLL_DELAY_MIN_NS (NS_PER_MS / 2)
#define POLL_DELAY_SLOTS (8 * CHUNK_SLOTS) /* under load, how many we let pile up */

#define STORE_DELAY_NS (2 * NS_PER_US) /* until a commit is visible on another CPU */
#define HOLD_MAX_NS NS_PER_S           /* for a half-written record */
#define LAST_WAIT_NS (50 * NS_PER_MS)  /* likewise, in the last poll */
#define TSC_CHECK_NS (5 * NS_PER_S)

struct ring_source {
	struct source source;
	struct format *format;
	struct merge *merge;
	struct stream *present; /* what we find out by ourselves, at the time when we do */
	struct ring_clock tsc, monotonic;
	uint64_t tsc_checked_ns;
	uint64_t idle_ns;    /* when we last caught up */
	uint64_t slots_read; /* since then */
	uint64_t heard_ns;   /* when there last were any */
	uint64_t rings_known[RING_COUNT / 64];
	struct ring_reader readers[RING_COUNT], *readers_end;
	struct ring_context context;
	bool crowded; /* that has been said */
	bool closing; /* the last polls have begun */
	int err;      /* from tell_loser() */
};

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
	return min_u64(max_u64(value, least), most);
}

static uint64_t merge_now_ns(const struct ring_source *self)
{
	return clock_now_ns() - self->context.origin_ns;
}

static int attach(struct ring_source *self, const struct source_poll *poll)
{
	int err = merge_add_stream(poll->merge, self->format, CAP_NONE, &self->present);

	self->merge = poll->merge;
	self->context.origin_ns = poll->origin_ns;
	self->context.floor_ns = max_u64(self->context.floor_ns, poll->origin_ns);
	return err ? err
		   : merge_add_stream(poll->merge, self->format, CAP_NONE,
				      &self->context.definitions);
}

static int add_reader(struct ring_source *self, struct ring *ring)
{
	struct ring_reader reader = {
		.ring = ring,
		.clock = ring_is_portable(ring) ? &self->monotonic : &self->tsc,
	};
	int err = merge_add_stream(self->merge, self->format, CAP_NONE, &reader.stream);

	if (err)
		return err;
	stream_set_time_offset(reader.stream, -(int64_t)self->context.origin_ns);
	*self->readers_end++ = reader;
	return 0;
}

static int find_new_rings(struct ring_source *self)
{
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(self->rings_known); i++) {
		uint64_t fresh = atomic_load(&rings.memory->rings_used[i]) & ~self->rings_known[i];

		self->rings_known[i] |= fresh;
		for (; fresh && !err; fresh &= fresh - 1)
			err = add_reader(self,
					 &rings.memory->rings[i * 64 + __builtin_ctzll(fresh)]);
	}
	return err;
}

/* Notes how far each ring goes, and then the time. */
static void survey(struct ring_source *self)
{
	for (struct ring_reader *reader = self->readers; reader < self->readers_end; reader++) {
		/* Pairs with the commits: the chunks below the head are in place. */
		reader->head =
			atomic_load_explicit(&reader->ring->head, memory_order_acquire) >> 32;
	}

	struct clock_sample now = ring_source_now();

	if (atomic_load_explicit(&rings.per_cpu, memory_order_relaxed))
		ring_clock_extend(&self->tsc, now);
	self->monotonic = ring_clock_identity(self->context.floor_ns, now.ns);
}

/*
 * Reads a share of each ring, and lowers `watermark_ns` to where one of them was left. A ring that
 * is ahead of the last watermark waits for the others, so no stream holds more than one share.
 */
static int read_shares(struct ring_source *self, uint64_t now_ns, uint64_t *watermark_ns,
		       uint64_t *poll_delay_ns)
{
	const uint64_t floor_ns = self->context.floor_ns;
	const uint32_t quota = clamp(POLL_SLOTS / max_u64(self->readers_end - self->readers, 1),
				     QUOTA_MIN, QUOTA_MAX);
	bool held = false;
	bool more = false;

	for (struct ring_reader *reader = self->readers; reader < self->readers_end; reader++) {
		if (reader->tail == reader->head)
			continue;
		if (reader->last_ns <= floor_ns + 2 * STORE_DELAY_NS) {
			int taken = ring_reader_drain(reader, &self->context, quota);

			if (taken < 0)
				return taken;
			self->slots_read += taken;
			if (taken || !reader->stuck_ns)
				reader->stuck_ns = taken ? 0 : now_ns;
		}
		if (reader->tail == reader->head ||
		    (reader->stuck_ns && now_ns - reader->stuck_ns > HOLD_MAX_NS))
			continue;
		*watermark_ns = min_u64(*watermark_ns, reader->last_ns);
		held |= reader->stuck_ns != 0;
		more = true;
	}
	if (more) {
		*poll_delay_ns = held ? POLL_DELAY_MIN_NS : 0;
		return 0;
	}
	if (self->slots_read)
		self->heard_ns = now_ns;
	*poll_delay_ns = clamp((now_ns - self->idle_ns) * POLL_DELAY_SLOTS / (self->slots_read + 1),
			       POLL_DELAY_MIN_NS,
			       now_ns - self->heard_ns > SILENCE_NS ? POLL_DELAY_SILENT_NS
								    : POLL_DELAY_MAX_NS);
	self->idle_ns = now_ns;
	self->slots_read = 0;
	return 0;
}

/* What lies behind a record that its writer does not finish in time cannot be read. */
static int read_everything(struct ring_source *self)
{
	const uint64_t deadline_ns = merge_now_ns(self) + LAST_WAIT_NS;
	int taken = 0;

	for (struct ring_reader *reader = self->readers; reader < self->readers_end; reader++) {
		while (reader->tail != reader->head && taken >= 0) {
			taken = ring_reader_drain(reader, &self->context, QUOTA_MAX);
			if (taken)
				continue;
			if (merge_now_ns(self) > deadline_ns) {
				taken = stream_inject_loss(self->present, merge_now_ns(self),
							   LOSS_RING_FULL, 0,
							   reader->head - reader->tail, 0);
				break;
			}
			nanosleep(&(struct timespec){.tv_nsec = POLL_DELAY_MIN_NS}, NULL);
		}
	}
	return taken < 0 ? taken : 0;
}

/* The clock is read after the loss was found, so this follows all that the thread did record. */
static void tell_loser(void *context, uint32_t tid)
{
	struct ring_source *self = context;
	uint64_t now_ns = merge_now_ns(self);

	if (!self->err)
		self->err = ring_context_touch(&self->context, tid);
	if (!self->err)
		self->err = stream_inject_loss(self->present, now_ns, LOSS_RING_FULL, tid, 0, 0);
}

static int tell_losses(struct ring_source *self)
{
	uint64_t count = 0;

	for (struct ring_reader *reader = self->readers; reader < self->readers_end; reader++) {
		uint64_t dropped = atomic_load(&reader->ring->dropped);

		count += dropped - reader->dropped;
		reader->dropped = dropped;
	}
	if (!count)
		return 0;
	self->err =
		stream_inject_loss(self->present, merge_now_ns(self), LOSS_RING_FULL, 0, count, 0);
	rings_take_losers(tell_loser, self);
	return self->err;
}

/* Moves every writer to the portable rings if the TSC has failed us, or the kernel. */
static int check_tsc(struct ring_source *self, uint64_t now_ns)
{
	static const char notice[] = "the TSC is no longer reliable: spans now use CLOCK_MONOTONIC";

	if (!atomic_load_explicit(&rings.per_cpu, memory_order_relaxed))
		return 0;
	if (now_ns > self->tsc_checked_ns + TSC_CHECK_NS) {
		self->tsc_checked_ns = now_ns;
		self->tsc.broken |= tsc_was_demoted();
	}
	if (!self->tsc.broken)
		return 0;
	atomic_store_explicit(&rings.per_cpu, false, memory_order_relaxed);
	ring_clock_freeze(&self->tsc, clock_now_ns());
	return stream_inject(self->present, EVENT_NOTICE, merge_now_ns(self), notice,
			     sizeof(notice) - 1);
}

static int check_crowding(struct ring_source *self)
{
	static const char notice[] =
		"some calls were too deep or in too many threads to be traced: "
		"their time goes to their callers";

	if (self->crowded || !atomic_load_explicit(&functions.crowded, memory_order_relaxed))
		return 0;
	self->crowded = true;
	return stream_inject(self->present, EVENT_NOTICE, merge_now_ns(self), notice,
			     sizeof(notice) - 1);
}

static int ring_source_poll(struct source *source, struct source_poll *poll)
{
	struct ring_source *self = container_of(source, struct ring_source, source);
	struct ring_context *context = &self->context;
	uint64_t watermark_ns = poll->origin_ns + poll->now_ns - STORE_DELAY_NS;
	int err = self->merge ? 0 : attach(self, poll);

	err = err ? err : find_new_rings(self);
	if (err)
		return err;
	/* Threads may record on and on: the first of the last polls draws the line. */
	if (!self->closing) {
		survey(self);
		err = tell_losses(self);
	}
	self->closing = poll->last;

	uint64_t poll_delay_ns = 0;

	err = err ? err
		  : read_shares(self, watermark_ns + STORE_DELAY_NS, &watermark_ns, &poll_delay_ns);
	if (!err && poll->last && poll_delay_ns)
		err = read_everything(self);
	err = err ? err : check_crowding(self);
	err = err ? err : check_tsc(self, watermark_ns);
	if (err)
		return err;
	context->floor_ns = max_u64(context->floor_ns, watermark_ns);
	ring_clock_advance(&self->tsc, context->floor_ns);

	uint64_t read_ns =
		poll->last && poll_delay_ns ? TIME_NEVER : context->floor_ns - poll->origin_ns;

	poll->watermark_ns = min_u64(poll->watermark_ns, read_ns);
	poll->poll_delay_ns = min_u64(poll->poll_delay_ns, poll_delay_ns);
	err = native_threads_sweep(&context->threads, self->present, merge_now_ns(self), read_ns);
	return !err && poll->last && !poll_delay_ns ? SOURCE_MORE : err;
}

static void ring_source_destroy(struct source *source)
{
	struct ring_source *self = container_of(source, struct ring_source, source);

	native_threads_finish(&self->context.threads);
	function_names_finish(&self->context.names);
	format_destroy(self->format);
	free(self);
}

struct clock_sample ring_source_now(void)
{
	return atomic_load_explicit(&rings.per_cpu, memory_order_relaxed)
		       ? clock_sample_tsc()
		       : (struct clock_sample){.ns = clock_now_ns()};
}

int ring_source_create(struct clock_sample since, const struct function_filter *filter,
		       struct source **out)
{
	struct ring_source *self = calloc(1, sizeof(*self));

	if (!self)
		return -ENOMEM;

	int err = format_create_own(&self->format);

	if (err) {
		free(self);
		return err;
	}
	self->readers_end = self->readers;
	self->source = (struct source){ring_source_poll, ring_source_destroy};
	if (atomic_load_explicit(&rings.per_cpu, memory_order_relaxed))
		ring_clock_init(&self->tsc, since);
	self->context.floor_ns = self->idle_ns = self->heard_ns = since.ns;
	self->tsc_checked_ns = since.ns;
	self->context.names.filter = filter;
	*out = &self->source;
	return 0;
}
