#include "collector/rings/source.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "collector/rings/reader.h"
#include "runtime/functions.h"
#include "runtime/tsc.h"

#define POLL_SLOTS 32768 /* how many a poll reads. This keeps the stream small */

/* The pool outlasts the longest delay at any rate that the analyzer can keep up with. */
#define POLL_DELAY_SILENT_NS                                                                       \
	(36 * NS_PER_MS) /* waking is nearly all that an idle host pays for                        \
			  */
#define SILENCE_NS NS_PER_S
#define POLL_DELAY_MAX_NS (25 * NS_PER_MS)
#define POLL_DELAY_MIN_NS (NS_PER_MS / 2)
#define POLL_DELAY_SLOTS (8 * CHUNK_SLOTS) /* under load, how many we let pile up */

#define STORE_DELAY_NS (2 * NS_PER_US) /* until a commit is visible on another CPU */
#define HOLD_MAX_NS NS_PER_S           /* for a half-written entry */
#define LAST_WAIT_NS (50 * NS_PER_MS)  /* likewise, in the last poll */
#define TSC_CHECK_NS (5 * NS_PER_S)

struct ring_source {
	struct source source;
	struct stream *present; /* what we find out by ourselves, at the time when we do */
	struct ring_clock tsc, monotonic;
	uint64_t tsc_checked_ns;
	uint64_t idle_ns;    /* when we last caught up */
	uint64_t slots_read; /* since then */
	uint64_t heard_ns;   /* when there last were any */
	uint64_t rings_known[RING_COUNT / 64];
	struct ring_reader reader;
	bool crowded; /* that has been said */
	bool closing; /* the last polls have begun */
};

#define for_each_cursor(name, self)                                                                \
	for (struct ring_cursor * (name) = (self)->reader.cursors;                                 \
	     (name) < (self)->reader.cursors + (self)->reader.cursor_count; (name)++)

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
	return min_u64(max_u64(value, least), most);
}

static uint64_t merge_now_ns(const struct ring_source *self)
{
	return clock_now_ns() - self->reader.origin_ns;
}

static int attach(struct ring_source *self, const struct source_poll *poll)
{
	int err = merge_add_stream(poll->merge, NULL, CAP_NONE, &self->present);

	self->reader.origin_ns = poll->origin_ns;
	self->reader.floor_ns = max_u64(self->reader.floor_ns, poll->origin_ns);
	return err ? err : merge_add_stream(poll->merge, NULL, CAP_NONE, &self->reader.stream);
}

static void find_new_rings(struct ring_source *self)
{
	for (size_t i = 0; i < ARRAY_SIZE(self->rings_known); i++) {
		uint64_t fresh = atomic_load(&rings.memory->rings_used[i]) & ~self->rings_known[i];

		self->rings_known[i] |= fresh;
		for (; fresh; fresh &= fresh - 1) {
			struct ring *ring = &rings.memory->rings[i * 64 + __builtin_ctzll(fresh)];

			self->reader.cursors[self->reader.cursor_count++] = (struct ring_cursor){
				ring, ring_is_portable(ring) ? &self->monotonic : &self->tsc};
		}
	}
}

/* Notes how far each ring goes, and then the time. */
static void survey(struct ring_source *self)
{
	for_each_cursor (cursor, self) {
		/* Pairs with the commits: the chunks below the head are in place. */
		cursor->head =
			atomic_load_explicit(&cursor->ring->head, memory_order_acquire) >> 32;
	}

	struct clock_sample now = ring_source_now();

	if (atomic_load_explicit(&rings.per_cpu, memory_order_relaxed))
		ring_clock_extend(&self->tsc, now);
	self->monotonic = ring_clock_identity(self->reader.floor_ns, now.ns);
}

/* Whether a writer is still at work on some ring's next entry. One that takes long is left behind.
 */
static bool is_held_up(struct ring_source *self, uint64_t now_ns, uint64_t patience_ns)
{
	bool held = false;

	for_each_cursor (cursor, self) {
		if (!ring_cursor_is_stuck(cursor))
			cursor->stuck_ns = 0;
		else if (!cursor->stuck_ns)
			cursor->stuck_ns = now_ns;
		held |= cursor->stuck_ns && now_ns - cursor->stuck_ns < patience_ns;
	}
	return held;
}

/* Reads up to `until_ns`, or else lowers that. Returns how long the next poll can wait. */
static uint64_t read_rings(struct ring_source *self, uint64_t now_ns, uint64_t *until_ns)
{
	const uint64_t wanted_ns = *until_ns;
	uint32_t quota = POLL_SLOTS;

	if (is_held_up(self, now_ns, self->closing ? LAST_WAIT_NS : HOLD_MAX_NS))
		*until_ns = self->reader.floor_ns;
	else
		ring_reader_drain(&self->reader, until_ns, &quota);
	self->slots_read += POLL_SLOTS - quota;
	if (*until_ns < wanted_ns)
		return quota ? POLL_DELAY_MIN_NS : 0;
	if (self->slots_read)
		self->heard_ns = now_ns;

	const uint64_t delay_ns = clamp(
		(now_ns - self->idle_ns) * POLL_DELAY_SLOTS / (self->slots_read + 1),
		POLL_DELAY_MIN_NS,
		now_ns - self->heard_ns > SILENCE_NS ? POLL_DELAY_SILENT_NS : POLL_DELAY_MAX_NS);

	self->idle_ns = now_ns;
	self->slots_read = 0;
	return delay_ns;
}

/* What lies behind an entry that its writer did not finish in time cannot be read. */
static int count_unread(struct ring_source *self)
{
	uint64_t slots = 0;

	for_each_cursor (cursor, self)
		slots += cursor->head - cursor->tail;
	return slots ? stream_add(self->present, merge_now_ns(self),
				  PAYLOAD(lost, LOSS_RING_FULL, .events = slots))
		     : 0;
}

/* The clock is read after the loss was found, so this follows all that the thread did record. */
static void tell_of_dropper(void *context, uint32_t tid)
{
	struct ring_source *self = context;

	ring_reader_meet_thread(&self->reader, tid);
	if (!self->reader.err)
		self->reader.err = stream_add(self->present, merge_now_ns(self),
					      PAYLOAD(lost, LOSS_RING_FULL, tid));
}

static int tell_losses(struct ring_source *self)
{
	uint64_t count = 0;

	for_each_cursor (cursor, self) {
		uint64_t dropped = atomic_load(&cursor->ring->dropped);

		count += dropped - cursor->dropped;
		cursor->dropped = dropped;
	}
	if (!count)
		return 0;

	int err = stream_add(self->present, merge_now_ns(self),
			     PAYLOAD(lost, LOSS_RING_FULL, .events = count));

	rings_take_droppers(tell_of_dropper, self);
	return err;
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
	struct ring_reader *reader = &self->reader;
	const uint64_t now_ns = poll->origin_ns + poll->now_ns;
	int err = self->present ? 0 : attach(self, poll);

	if (err)
		return err;
	/* Threads may record on and on: the first of the last polls draws the line. */
	if (!self->closing) {
		find_new_rings(self);
		survey(self);
		err = tell_losses(self);
	}
	self->closing = poll->last;

	uint64_t until_ns = poll->last ? TIME_NEVER : now_ns - STORE_DELAY_NS;
	const uint64_t delay_ns = read_rings(self, now_ns, &until_ns);
	const bool ended = until_ns == TIME_NEVER;

	err = err ? err : reader->err;
	err = err || !ended ? err : count_unread(self);
	err = err ? err : check_crowding(self);
	err = err ? err : check_tsc(self, now_ns);
	if (err)
		return err;
	if (!ended) {
		reader->floor_ns = max_u64(reader->floor_ns, until_ns);
		ring_clock_advance(&self->tsc, reader->floor_ns);
		until_ns = reader->floor_ns - poll->origin_ns;
	}
	poll->watermark_ns = min_u64(poll->watermark_ns, until_ns);
	poll->poll_delay_ns = min_u64(poll->poll_delay_ns, delay_ns);
	if (poll->last && !ended && delay_ns)
		nanosleep(&(struct timespec){.tv_nsec = (long)delay_ns}, NULL);
	err = native_threads_sweep(&reader->threads, self->present, merge_now_ns(self), until_ns);
	return !err && poll->last && !ended ? SOURCE_MORE : err;
}

static void ring_source_destroy(struct source *source)
{
	struct ring_source *self = container_of(source, struct ring_source, source);

	native_threads_finish(&self->reader.threads);
	function_names_finish(&self->reader.names);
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
	self->source = (struct source){ring_source_poll, ring_source_destroy};
	if (atomic_load_explicit(&rings.per_cpu, memory_order_relaxed))
		ring_clock_init(&self->tsc, since);
	self->reader.floor_ns = self->idle_ns = self->heard_ns = since.ns;
	self->tsc_checked_ns = since.ns;
	self->reader.names.filter = filter;
	*out = &self->source;
	return 0;
}
