#include "collector/ghc/source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "collector/cpu_limit.h"

/* Taken from one buffer, or from the feed, in one poll: it is still in cache when it is merged. */
#define CHUNK_SIZE (128u << 10)
_Static_assert(CHUNK_SIZE > WIRE_EVENT_MAX + 2, "a read holds any event");

#define SHORTEST_POLL_DELAY_NS NS_PER_MS
#define LONGEST_POLL_DELAY_NS (50 * NS_PER_MS)

/* How long we look for the buffers, and wait for a block that has left memory to be flushed. */
#define PATIENCE_NS NS_PER_S

/* From the end of the log until a process that is exiting has done so. */
#define EXIT_NS (500 * NS_PER_MS)

/* With flushed blocks alone, events wait for every capability's block, up to this many bytes. */
#define WAITING_MAX (4u << 20)
#define LAST_ROUNDS 8

/* No runtime's events wait for the merge in such numbers: their times must be wrong. */
#define BACKLOG_MAX (256u << 20)

struct ghc_source {
	struct source source;
	struct ghc_source_opts opts;
	struct ghc_log log;
	struct stream *notes;

	enum {
		MEMORY_SEARCHING,
		MEMORY_READING,
		MEMORY_UNUSED,
	} state;
	struct ghc_memory memory;
	uint64_t searching_since_ns;

	uint64_t pumped; /* from the feed, ever */
	uint64_t polled_ns, watermark_ns;
	uint64_t logging_ns; /* the latest poll at which the log had not ended */
	uint64_t behind_ns;  /* the least floor of the readers with more to read, or TIME_NEVER */
	uint64_t poll_delay_ns;
	size_t most_read; /* from one buffer in this poll */
	uint8_t chunk[CHUNK_SIZE];
};

static uint64_t earlier_by(uint64_t time_ns, uint64_t span_ns)
{
	return time_ns - min_u64(time_ns, span_ns);
}

static int announce(struct ghc_source *self, const char *cause, const char *outcome)
{
	char text[256];
	int length = snprintf(text, sizeof(text), "%s; %s", cause, outcome);

	self->opts.say("%s", text);
	return stream_inject(self->notes, EVENT_NOTICE, self->watermark_ns++, text,
			     min_u64(length, sizeof(text) - 1));
}

static int use_flushed_blocks(struct ghc_source *self, const char *cause)
{
	self->state = MEMORY_UNUSED;
	return announce(
		self, cause,
		"Haskell events will appear only when the runtime flushes them, 2 MiB at a time");
}

static int note_unreadable(struct ghc_source *self, int err)
{
	char cause[128];

	snprintf(cause, sizeof(cause), "cannot read the GHC runtime's buffers: %s",
		 errno_text(-err));
	return use_flushed_blocks(self, cause);
}

static int fall_back(struct ghc_source *self, int err)
{
	if (err == -ENOMEM)
		return err;
	if (err == -ENOENT || err == -EBADMSG)
		return use_flushed_blocks(
			self, "this GHC runtime's eventlog buffers are not laid out as expected");
	if (err == -EILSEQ)
		return use_flushed_blocks(
			self, "the GHC runtime's buffers did not match what it flushed");
	return note_unreadable(self, err);
}

/* The runtime opens its first blocks only after it has flushed the header. */
static int search(struct ghc_source *self, uint64_t now_ns)
{
	int err = ghc_memory_find(&self->memory);

	if (!self->searching_since_ns)
		self->searching_since_ns = now_ns;
	if (!err)
		self->state = MEMORY_READING;
	return err == -ENOENT && now_ns - self->searching_since_ns < PATIENCE_NS ? 0 : err;
}

/* A reader may begin a block once the feed has given all that was flushed before that block. */
static int reach_lap(struct ghc_source *self, struct ghc_cap_reader *reader, uint64_t lap,
		     uint64_t now_ns)
{
	struct ghc_feed *feed = self->opts.feed;

	if (feed->holds && feed->holds(feed, reader->cap))
		return -EAGAIN;
	if (reader->met_lap != lap) {
		reader->met_lap = lap;
		reader->met_ns = now_ns;
		reader->met_feed_end = feed->holds ? 0 : self->pumped + feed->waiting(feed);
	}
	if (self->pumped < reader->met_feed_end)
		return -EAGAIN;
	if (reader->taken && reader->broken) {
		reader->taken = 0;
		return -EAGAIN;
	}
	if (reader->taken)
		return now_ns - reader->met_ns < PATIENCE_NS ? -EAGAIN : -EILSEQ;
	ghc_cap_reader_begin(reader, lap);
	return 0;
}

enum cap_reader_state {
	CAP_READER_STALLED,  /* its writer is in the middle of an event */
	CAP_READER_FLUSHING, /* what we have not read, however old, is on its way to the feed */
	CAP_READER_CAUGHT_UP,
	CAP_READER_BEHIND,
};

/* Returns a cap_reader_state or a negative errno. `quiet`: nothing had been flushed at the peek. */
static int read_cap_reader(struct ghc_source *self, const struct source_poll *poll,
			   struct ghc_cap_reader *reader, size_t index, bool quiet)
{
	size_t filled = ghc_descriptor_filled(ghc_memory_descriptor(&self->memory, index));
	size_t from = reader->taken && reader->summed <= filled ? reader->summed : WIRE_MARKER_SIZE;
	size_t to = min_u64(filled, from + CHUNK_SIZE);
	struct ghc_excerpt excerpt;

	if (!filled)
		return -EAGAIN;
	if (quiet && filled == max_u64(reader->taken, WIRE_MARKER_SIZE))
		return CAP_READER_CAUGHT_UP;
	if (reader->floor_ns > self->behind_ns && stream_backlog(reader->stream) > CHUNK_SIZE &&
	    !poll->last)
		return CAP_READER_BEHIND;

	int err = ghc_memory_read(&self->memory, index, from, to, self->chunk, &excerpt);

	if (!err && (!reader->taken || reader->lap != excerpt.lap))
		err = reach_lap(self, reader, excerpt.lap, poll->now_ns);
	if (err || filled < reader->taken)
		return err ? err : -EAGAIN;

	int all_taken = ghc_cap_reader_take(reader, self->chunk, to - from, excerpt.passed,
					    poll->last ? TIME_NEVER : poll->now_ns);

	if (all_taken < 0)
		return all_taken;
	if (self->opts.feed->note_progress)
		self->opts.feed->note_progress(self->opts.feed, reader);
	self->most_read = max_u64(self->most_read, to - from);
	return to < filled ? CAP_READER_BEHIND
	       : all_taken ? CAP_READER_CAUGHT_UP
			   : CAP_READER_STALLED;
}

static void raise_floor(struct ghc_cap_reader *reader, enum cap_reader_state state, uint64_t now_ns)
{
	if (state != CAP_READER_FLUSHING)
		reader->flushing_since_ns = 0;
	else if (!reader->flushing_since_ns)
		reader->flushing_since_ns = now_ns;

	/* The runtime moves `pos` before it reads the clock for an event. */
	if (state == CAP_READER_CAUGHT_UP)
		reader->floor_ns = max_u64(reader->floor_ns, now_ns);
	else if (state == CAP_READER_STALLED ||
		 (state == CAP_READER_FLUSHING && now_ns - reader->flushing_since_ns > PATIENCE_NS))
		reader->floor_ns = max_u64(reader->floor_ns, earlier_by(now_ns, GHC_HOLD_NS));
}

static int read_cap_readers(struct ghc_source *self, const struct source_poll *poll)
{
	struct ghc_feed *feed = self->opts.feed;
	int peeked = ghc_memory_peek(&self->memory);
	bool quiet = !feed->waiting(feed);
	uint64_t behind_ns = TIME_NEVER;

	for (size_t i = 0; i < self->memory.count; i++) {
		struct ghc_cap_reader *reader = ghc_log_cap_reader(&self->log, i - 1);
		int state = !reader ? -ENOMEM : peeked;

		if (!state)
			state = feed->holds && feed->holds(feed, reader->cap)
					? -EAGAIN
					: read_cap_reader(self, poll, reader, i, quiet);

		if (state == -EAGAIN)
			state = feed->waiting(feed) ? CAP_READER_BEHIND : CAP_READER_FLUSHING;
		if (state < 0)
			return state;

		raise_floor(reader, state, poll->now_ns);
		if (state == CAP_READER_BEHIND)
			behind_ns = min_u64(behind_ns, reader->floor_ns);
	}
	self->behind_ns = behind_ns;
	return 0;
}

static size_t backlog(const struct ghc_source *self)
{
	size_t size = 0;

	ghc_log_for_each_cap_reader (reader, &self->log) {
		size += stream_backlog(reader->stream);
	}
	return size;
}

static int take(struct ghc_source *self, const struct source_poll *poll)
{
	struct ghc_feed *feed = self->opts.feed;
	ssize_t pumped = feed->pump(feed, &self->log, poll->last ? SIZE_MAX : CHUNK_SIZE);
	int err = 0;

	if (pumped < 0)
		return (int)pumped;
	self->pumped += pumped;
	self->behind_ns =
		self->state == MEMORY_READING && !self->log.ended ? self->behind_ns : TIME_NEVER;
	if (backlog(self) > BACKLOG_MAX)
		return -EBADMSG;
	if (self->state == MEMORY_UNUSED || !self->log.format)
		return 0;
	if (self->log.differed)
		return fall_back(self, -EILSEQ);
	if (self->log.ended)
		return 0;
	if (self->state == MEMORY_SEARCHING)
		err = search(self, poll->now_ns);
	if (self->state == MEMORY_READING)
		err = read_cap_readers(self, poll);
	/* A process that has just ended leaves only what it flushed. */
	if (err == -ESRCH)
		self->state = MEMORY_UNUSED;
	return err && err != -ESRCH ? fall_back(self, err) : 0;
}

/* A descriptor is of the memory itself, so it also shows an exec(), which keeps the pid. */
static bool memory_has_gone(const struct ghc_process *process)
{
	uint8_t byte;

	return process->fd > 0 && ghc_memory_copy(process, process->bss_start, &byte, 1) == -ESRCH;
}

static bool has_more(struct ghc_source *self)
{
	return self->behind_ns != TIME_NEVER || self->opts.feed->waiting(self->opts.feed);
}

/* Takes all that there is, but does not chase a program that goes on writing. */
static int take_last(struct ghc_source *self, const struct source_poll *poll)
{
	int err = take(self, poll);

	for (size_t i = 0; !err && has_more(self) && i < LAST_ROUNDS * (2u << 20) / CHUNK_SIZE; i++)
		err = take(self, poll);
	if (!err && !self->log.ended && self->state != MEMORY_READING)
		err = stream_inject_loss(self->notes, poll->now_ns, LOSS_CUT, 0, 0, 0);
	return err;
}

/*
 * An idle capability may not flush until the program ends. Late events give wrong times, so we wait
 * for it while memory allows. We always wait PATIENCE_NS, for one that has not flushed at all yet.
 */
static uint64_t flushed_watermark(struct ghc_source *self, uint64_t now_ns)
{
	uint64_t of_waiting_ns = TIME_NEVER;

	ghc_log_for_each_cap_reader (reader, &self->log) {
		if (stream_backlog(reader->stream))
			of_waiting_ns = min_u64(of_waiting_ns, reader->floor_ns + 1);
	}
	if (backlog(self) > WAITING_MAX)
		return of_waiting_ns;
	return min_u64(ghc_log_watermark(&self->log), earlier_by(now_ns, PATIENCE_NS));
}

static uint64_t watermark(struct ghc_source *self, uint64_t now_ns)
{
	uint64_t time_ns = now_ns;

	if (self->log.ended)
		return has_more(self) ? 0 : now_ns;
	if (self->state == MEMORY_UNUSED)
		return flushed_watermark(self, now_ns);
	if (self->state == MEMORY_SEARCHING)
		return earlier_by(now_ns, PATIENCE_NS);
	ghc_log_for_each_cap_reader (reader, &self->log) {
		time_ns = min_u64(time_ns, ghc_cap_reader_watermark(reader));
	}
	return time_ns;
}

static uint64_t unread_since(struct ghc_source *self)
{
	struct ghc_feed *feed = self->opts.feed;
	uint64_t time_ns = TIME_NEVER;

	if (!feed->holds || !feed->waiting(feed))
		return TIME_NEVER;
	ghc_log_for_each_cap_reader (reader, &self->log) {
		if (feed->holds(feed, reader->cap))
			time_ns = min_u64(time_ns, ghc_cap_reader_watermark(reader));
	}
	return time_ns;
}

/* Long enough for the busiest buffer to gain most of a chunk. It lengthens only by steps. */
static uint64_t next_poll_delay(struct ghc_source *self, uint64_t now_ns)
{
	if (self->state == MEMORY_SEARCHING && self->searching_since_ns) {
		self->poll_delay_ns = now_ns - self->searching_since_ns;
	} else {
		uint64_t fitting_ns = min_u64(now_ns - self->polled_ns, NS_PER_S) *
				      (CHUNK_SIZE * 3 / 4) / (self->most_read + 1);

		self->poll_delay_ns = min_u64(fitting_ns, 2 * self->poll_delay_ns);
	}
	self->poll_delay_ns = min_u64(max_u64(self->poll_delay_ns, SHORTEST_POLL_DELAY_NS),
				      LONGEST_POLL_DELAY_NS);
	self->polled_ns = now_ns;
	self->most_read = 0;
	return has_more(self) ? 0 : self->poll_delay_ns;
}

static int describe_host(struct ghc_source *self)
{
	const struct ghc_host *host = &self->opts.host;

	if (!host->pid)
		return 0;
	return stream_add(self->notes, self->watermark_ns++,
			  PAYLOAD(rts_setup, host->rtsopts, host->gc_choices,
				  cpu_limit_affinity(host->pid), cpu_limit_quota(host->pid)));
}

static int begin(struct ghc_source *self, const struct source_poll *poll)
{
	const struct ghc_process *process = &self->memory.process;
	const int err =
		self->opts.open ? self->opts.open(&self->memory.process) : self->opts.process_err;

	if (merge_add_stream(poll->merge, NULL, CAP_NONE, &self->notes) || describe_host(self))
		return -ENOMEM;
	self->logging_ns = poll->now_ns;
	self->log.merge = poll->merge;
	self->log.origin_ns = poll->origin_ns;
	self->state = process->fd > 0 || process->pid ? MEMORY_SEARCHING : MEMORY_UNUSED;
	return err ? note_unreadable(self, err) : 0;
}

/* hs_exit() ends the log too. It shows as such only if no foreign call is under way, so we wait. */
static int announce_early_end(struct ghc_source *self, uint64_t now_ns)
{
	if (!self->log.ended || has_more(self))
		self->logging_ns = now_ns;
	if (now_ns - self->logging_ns < EXIT_NS)
		return 0;

	struct ghc_cap_reader *global = ghc_log_cap_reader(&self->log, CAP_NONE);

	if (!global || !global->runtime_is_up)
		return 0;
	global->runtime_is_up = false;
	return announce(self,
			"the program has stopped its eventlog, as eventlog-socket does when its "
			"first client connects",
			"no more Haskell events will appear unless it starts the log again");
}

/* A session outlasts an exec(), so this comes as soon as nothing more can be read. */
static void let_go(struct ghc_source *self)
{
	if (!self->opts.feed)
		return;
	self->opts.feed->destroy(self->opts.feed);
	self->opts.feed = NULL;
	if (self->memory.process.fd > 0)
		close(self->memory.process.fd);
}

static int ghc_source_poll(struct source *source, struct source_poll *poll)
{
	struct ghc_source *self = container_of(source, struct ghc_source, source);
	int err = self->notes ? 0 : begin(self, poll);

	if (err || !self->opts.feed)
		return err;

	const bool has_gone = memory_has_gone(&self->memory.process);

	if (has_gone)
		self->state = MEMORY_UNUSED;
	err = poll->last || has_gone ? take_last(self, poll) : take(self, poll);
	if (!err && !poll->last && !has_gone)
		err = announce_early_end(self, poll->now_ns);
	if (err == -EBADMSG) {
		stream_inject_loss(self->notes, self->watermark_ns, LOSS_CUT, 0, 0, 0);
		announce(self, "the GHC runtime's eventlog is truncated or damaged",
			 "no more Haskell events will appear");
	}
	if (has_gone)
		let_go(self);
	if (err || has_gone)
		return err;
	self->watermark_ns = max_u64(self->watermark_ns,
				     min_u64(watermark(self, poll->now_ns), unread_since(self)));
	poll->watermark_ns = min_u64(poll->watermark_ns, self->watermark_ns);
	poll->poll_delay_ns = min_u64(poll->poll_delay_ns, next_poll_delay(self, poll->now_ns));
	return 0;
}

static const struct ghc_memory *ghc_source_memory(struct source *source)
{
	struct ghc_source *self = container_of(source, struct ghc_source, source);

	return self->state == MEMORY_READING && !self->log.ended ? &self->memory : NULL;
}

static void ghc_source_destroy(struct source *source)
{
	struct ghc_source *self = container_of(source, struct ghc_source, source);

	let_go(self);
	ghc_log_finish(&self->log);
	ghc_memory_finish(&self->memory);
	free(self);
}

int ghc_source_create(const struct ghc_source_opts *opts, struct source **out)
{
	struct ghc_source *self = calloc(1, sizeof(*self));

	if (!self) {
		opts->feed->destroy(opts->feed);
		if (opts->process.fd > 0)
			close(opts->process.fd);
		return -ENOMEM;
	}
	self->source = (struct source){.poll = ghc_source_poll,
				       .destroy = ghc_source_destroy,
				       .ghc_memory = ghc_source_memory};
	self->opts = *opts;
	self->log.clock_zero_ns = opts->clock_zero_ns;
	self->memory.process = opts->process;
	self->behind_ns = TIME_NEVER;
	*out = &self->source;
	return 0;
}
