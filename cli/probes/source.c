#include "cli/probes/source.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

/* The ring holds 350,000 records, and a CPU makes under two million a second. */
#define POLL_DELAY_NS (10 * NS_PER_MS)
#define POLL_DELAY_MIN_NS (NS_PER_MS / 2)
#define POLL_DELAY_RECORDS 32768

/* The clock that BPF reads may be this far from ours while the kernel adjusts it. */
#define CLOCK_SLACK_NS (2 * NS_PER_US)

static int define_sites(struct probe_source *self, const struct source_poll *poll)
{
	int err = merge_add_stream(poll->merge, NULL, CAP_NONE, &self->matcher.stream);
	struct buffer payload = {0};

	self->origin_ns = poll->origin_ns;
	for (size_t i = 0; !err && i < BUFFER_COUNT(&self->places.sites, struct probe_site); i++) {
		const struct probe_site *site =
			&BUFFER_ITEMS(&self->places.sites, struct probe_site)[i];
		uint8_t head[8] = {0};

		store_be32(head, i);
		payload.size = 0;
		buffer_append(&payload, head, sizeof(head));
		buffer_append(&payload, site->name, strlen(site->name) + 1);
		buffer_append(&payload, site->category, strlen(site->category) + 1);
		buffer_append(&payload, "", 1);
		err = payload.failed ? -ENOMEM
				     : stream_inject(self->matcher.stream, EVENT_SITE, 0,
						     payload.bytes, payload.size);
	}
	buffer_finish(&payload);
	return err;
}

/* CPUs take their places in the ring almost in the order in which they read the clock. */
static void sort_by_time(struct probe_record *records, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		for (size_t at = i; at && records[at].time_ns < records[at - 1].time_ns; at--) {
			struct probe_record moved = records[at];

			records[at] = records[at - 1];
			records[at - 1] = moved;
		}
	}
}

/* The gap starts after the last record that we have. */
static void note_losses(struct probe_source *self, uint32_t lost)
{
	if ((int32_t)(lost - self->lost) <= 0)
		return;
	matcher_lose(&self->matcher, lost - self->lost);
	self->lost = lost;
}

static void move_to(struct probe_source *self, uint64_t time_ns)
{
	self->matcher.now_ns =
		max_u64(self->matcher.now_ns, time_ns - min_u64(time_ns, self->origin_ns));
}

static void match_before(struct probe_source *self, uint64_t time_ns)
{
	struct probe_record *records = BUFFER_ITEMS(&self->waiting, struct probe_record);
	size_t count = BUFFER_COUNT(&self->waiting, struct probe_record), done = 0;

	sort_by_time(records, count);
	for (; done < count && records[done].time_ns < time_ns; done++) {
		note_losses(self, records[done].lost);
		move_to(self, records[done].time_ns);
		matcher_take(&self->matcher, &records[done]);
	}
	if (done)
		buffer_drop_front(&self->waiting, done * sizeof(*records));
}

static void tell_once(struct probe_source *self, bool *told, const char *notice)
{
	if (!*told && !self->matcher.err)
		self->matcher.err = stream_inject(self->matcher.stream, EVENT_NOTICE,
						  self->matcher.now_ns, notice, strlen(notice));
	*told = true;
}

/*
 * A record gets its time after its place in the ring. So once we have all that had a place at some
 * moment, no record from before that moment can come.
 */
static int probe_source_poll(struct source *source, struct source_poll *poll)
{
	struct probe_source *self = container_of(source, struct probe_source, source);
	struct family_news news = family_news(self->family);
	struct probe_globals globals = kernel_globals(self->kernel);
	uint64_t now_ns = clock_now_ns();
	int err = self->matcher.stream ? 0 : define_sites(self, poll);

	if (err)
		return err;

	bool is_whole = kernel_take_records(self->kernel, &self->waiting);
	bool is_busy = BUFFER_COUNT(&self->waiting, struct probe_record) > POLL_DELAY_RECORDS;

	if (is_whole || poll->last) {
		match_before(self, poll->last ? TIME_NEVER : now_ns - CLOCK_SLACK_NS);
		note_losses(self, globals.lost);
		move_to(self, now_ns - CLOCK_SLACK_NS);
	}
	if (news.born)
		tell_once(self, &self->told_of_births,
			  "a new process gets its probes some milliseconds after its fork: spans "
			  "that began before then are not counted");
	if (news.missed || globals.lost_forks)
		tell_once(self, &self->told_of_misses,
			  "some new processes could not be probed, or ended before they were");
	poll->watermark_ns = min_u64(poll->watermark_ns, self->matcher.now_ns);
	poll->poll_delay_ns = min_u64(poll->poll_delay_ns,
				      is_whole && !is_busy ? POLL_DELAY_NS : POLL_DELAY_MIN_NS);
	poll->exhausted |= is_whole && (news.has_ended || *self->interrupted);
	return self->waiting.failed ? -ENOMEM : self->matcher.err;
}

static void probe_source_destroy(struct source *source)
{
	struct probe_source *self = container_of(source, struct probe_source, source);
	sigset_t all, before;

	/* A second Ctrl-C must not end us while the probes are being taken out. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	family_destroy(self->family);
	kernel_destroy(self->kernel);
	kernel_await_detached();
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	places_finish(&self->places);
	matcher_finish(&self->matcher);
	buffer_finish(&self->waiting);
	free(self);
}

struct probe_source *probe_source_create(void)
{
	struct probe_source *self = calloc(1, sizeof(*self));

	if (!self)
		return NULL;
	self->source = (struct source){probe_source_poll, probe_source_destroy};
	return self;
}
