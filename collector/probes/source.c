#include "collector/probes/source.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "collector/probes/family.h"
#include "collector/probes/libraries.h"
#include "collector/probes/notices.h"
#include "collector/probes/places.h"

/* The ring holds 350,000 records, and a CPU makes under two million a second. */
#define POLL_DELAY_NS (10 * NS_PER_MS)
#define POLL_DELAY_MIN_NS (NS_PER_MS / 2)
#define POLL_DELAY_RECORDS 32768

/* The clock that BPF reads may be this far from ours while the kernel adjusts it. */
#define CLOCK_SLACK_NS (2 * NS_PER_US)

struct probe_source {
	struct source source;
	struct places places;
	struct kernel *kernel;
	struct probed_family *family;
	struct buffer cost_links; /* hold the probes that measured the cost */
	const atomic_bool *interrupted;

	struct matcher matcher;
	struct site_notices notices;
	struct buffer waiting; /* of struct probe_record: those past the watermark */
	uint64_t origin_ns;
	uint32_t lost; /* the count of lost records that has been reported, modulo 2^32 */
	bool reported_forks, reported_misses, reported_no_cost;
};

static int define_sites(struct probe_source *self, const struct source_poll *poll)
{
	int err = merge_add_stream(poll->merge, NULL, CAP_NONE, &self->matcher.stream);

	self->origin_ns = poll->origin_ns;
	self->matcher.sites = BUFFER_ITEMS(&self->places.sites, struct probe_site);
	for (size_t i = 0; !err && i < BUFFER_COUNT(&self->places.sites, struct probe_site); i++) {
		const struct probe_site *site =
			&BUFFER_ITEMS(&self->places.sites, struct probe_site)[i];

		err = naming_define_site(self->matcher.stream, 0, i, site->name, site->category);
	}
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

static void notify_once(struct probe_source *self, bool *reported, const char *notice)
{
	if (!*reported)
		matcher_add_notice(&self->matcher, notice);
	*reported = true;
}

/*
 * A record gets its time after its place in the ring. So once we have all that had a place at some
 * moment, no record from before that moment can come.
 */
static int probe_source_poll(struct source *source, struct source_poll *poll)
{
	struct probe_source *self = container_of(source, struct probe_source, source);
	struct probed_family_status status = probed_family_status(self->family);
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
	if (status.born)
		notify_once(self, &self->reported_forks,
			    "a new process gets its probes a few milliseconds after its fork, so "
			    "spans that began before then are not counted");
	if (status.missed || globals.lost_forks)
		notify_once(self, &self->reported_misses,
			    "some new processes could not be probed, or exited before their probes "
			    "were set");
	if (self->places.sites.size && !self->matcher.cost.emulated_ns)
		notify_once(self, &self->reported_no_cost,
			    "the probes' own cost could not be measured: it may be a large part of "
			    "short spans");
	site_notices_give(&self->notices, &self->matcher, &self->places.sites);
	poll->watermark_ns = min_u64(poll->watermark_ns, self->matcher.now_ns);
	poll->poll_delay_ns = min_u64(poll->poll_delay_ns,
				      is_whole && !is_busy ? POLL_DELAY_NS : POLL_DELAY_MIN_NS);
	poll->exhausted |= is_whole && (status.has_ended || *self->interrupted);
	return self->waiting.failed ? -ENOMEM : self->matcher.err;
}

static void probe_source_destroy(struct source *source)
{
	struct probe_source *self = container_of(source, struct probe_source, source);
	sigset_t all, before;

	/* A second Ctrl-C must not end us while the probes are being taken out. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	probed_family_destroy(self->family);
	links_close(&self->cost_links);
	kernel_destroy(self->kernel);
	links_await_closed();
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	places_finish(&self->places);
	matcher_finish(&self->matcher);
	buffer_for_each (const struct probe_record, record, &self->waiting) {
		if (probe_kind_of(record->cookie) == PROBE_VALUE)
			free(record->text);
	}
	buffer_finish(&self->waiting);
	free(self);
}

static int find_places(struct places *places, const struct probe_source_opts *opts,
		       struct error *error)
{
	int err = 0;

	for (size_t i = 0; i < BUFFER_COUNT(opts->pids, pid_t); i++) {
		pid_t pid = BUFFER_ITEMS(opts->pids, pid_t)[i];
		int result = images_add_mapped(&places->images, pid);

		if (result && (result != -ESRCH || pid == places->pid))
			return kernel_explain(pid, result, error);
	}
	for (size_t i = 0; !err && i < opts->spec_count; i++)
		err = places_add(places, &opts->specs[i], error);
	return err || !places_seal(places) ? err : error_set(error, -ENOMEM, "out of memory");
}

static int attach(struct probe_source *self, const struct probe_source_opts *opts,
		  struct error *error)
{
	struct buffer *pids = opts->pids;
	pid_t pid = opts->main_pid;
	int err = kernel_set_plans(self->kernel, &self->places.plans);

	err = err ? err : probed_family_create(self->kernel, &self->places.uprobes, &self->family);

	/* A child that is born meanwhile is either reported by the kernel, or in the next list. */
	for (int round = 0; !err && opts->list_again && round < 2; round++) {
		if (round && (err = opts->list_again(opts->context, pids, error)))
			return err;
		for (size_t i = 0; i < BUFFER_COUNT(pids, pid_t); i++)
			probed_family_expect_children(self->family, BUFFER_ITEMS(pids, pid_t)[i]);
	}
	for (size_t i = 0; !err && i < BUFFER_COUNT(pids, pid_t); i++) {
		pid = BUFFER_ITEMS(pids, pid_t)[i];
		err = probed_family_add(self->family, pid);
		err = err == -ESRCH ? 0 : err;
	}
	err = err ? err : probed_family_start(self->family);
	return err ? kernel_explain(pid, err, error) : 0;
}

int probe_source_create(const struct probe_source_opts *opts, uint64_t *origin_ns,
			struct source **out, struct error *error)
{
	struct rlimit limit;

	if ((opts->spec_count &&
	     (libelf_load(error) || libdw_load(error) || libZydis_load(error))) ||
	    libbpf_load(error))
		return -ELIBACC;

	struct probe_source *self = malloc(sizeof(*self));

	if (!self)
		return error_set(error, -ENOMEM, "out of memory");
	*self = (struct probe_source){{probe_source_poll, probe_source_destroy},
				      {.pid = opts->main_pid},
				      .interrupted = opts->interrupted,
				      .matcher.naming.reveals = opts->reveals};
	/* Each process takes a few descriptors, or one for each uprobe. */
	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});

	int err = opts->spec_count ? find_places(&self->places, opts, error) : 0;

	err = err ? err : kernel_load(opts->list_again, &self->kernel, error);
	if (!err && !opts->spec_count)
		kernel_follow_process(self->kernel, opts->main_pid);
	else if (!err)
		self->matcher.cost = probe_cost_measure(self->kernel, &self->cost_links);
	*origin_ns = clock_now_ns();
	err = err ? err : attach(self, opts, error);
	if (err)
		probe_source_destroy(&self->source);
	else
		*out = &self->source;
	return err;
}
