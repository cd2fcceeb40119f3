#include "cli/metrics/exporter.h"

#include <stdlib.h>
#include <string.h>

#include "base/bell.h"
#include "base/clock.h"
#include "base/thread.h"
#include "cli/command.h"
#include "report/prometheus/metrics.h"

/* We also poll between scrapes, so that few counts are lost when a process is killed. */
#define POLL_EVERY_NS NS_PER_S
#define POLL_TIMEOUT_MS 2000
#define SCRAPE_WAIT_NS (250 * NS_PER_MS)

/* A thread that asks one process for its totals. */
struct poller {
	struct exporter *exporter;
	struct group_member *member;
	struct target_counters *counters;
	struct thread thread;
	struct bell bell;
	bool initial; /* its process existed when the exporter started */

	/* Guarded by the exporter's lock. */
	struct snapshot *latest;
	uint64_t asked_ns;    /* when the open request was sent; TIME_NEVER if there is none */
	uint64_t answered_ns; /* when the last finished request was sent; 0 before the first */
	bool answering;
	bool is_scraped;     /* since the last request. Only a scrape needs the findings, which cost
				most */
	bool stopping, done; /* its next request is the last; that request has finished */
};

struct exporter {
	struct group *group;
	uint64_t epoch;
	size_t target_count;

	/* Guards what follows. Only the creator's thread changes `pollers`. */
	pthread_mutex_t lock;
	pthread_cond_t answered;
	struct target_counters *targets;
	struct map pollers; /* by the address of their member */
	bool scraped;
};

static int take_answer(struct poller *poller, struct snapshot *snapshot)
{
	/* Adding an old process's totals to counters that were scraped would make them jump. */
	bool too_late = !poller->latest && poller->initial && poller->exporter->scraped &&
			poller->counters->has_counts;
	int err = target_counters_add(poller->counters, too_late ? snapshot : poller->latest,
				      snapshot);

	free(poller->latest);
	poller->latest = snapshot;
	return err;
}

static void poller_run(void *context)
{
	struct poller *poller = context;
	struct exporter *exporter = poller->exporter;
	struct target *target = poller->member->target;

	for (bool last = false; !last;) {
		struct snapshot *snapshot;

		pthread_mutex_lock(&exporter->lock);
		last = poller->stopping;
		poller->asked_ns = clock_now_ns();

		const enum snapshot_scope scope = poller->is_scraped ? SCOPE_METRICS : SCOPE_COUNTS;

		poller->is_scraped = false;
		pthread_mutex_unlock(&exporter->lock);

		int err = target->kind->snapshot(target, scope, POLL_TIMEOUT_MS, &snapshot);

		pthread_mutex_lock(&exporter->lock);
		if (!err && scope == SCOPE_COUNTS && poller->latest)
			memcpy(snapshot->recent_findings, poller->latest->recent_findings,
			       sizeof(snapshot->recent_findings));
		poller->answering = !err && !take_answer(poller, snapshot);
		poller->answered_ns = poller->asked_ns;
		poller->asked_ns = TIME_NEVER;
		poller->done = last;
		pthread_cond_broadcast(&exporter->answered);
		pthread_mutex_unlock(&exporter->lock);
		/* All at the same time, so that a collector of many processes wakes once. */
		if (!last)
			bell_wait(&poller->bell,
				  (clock_now_ns() / POLL_EVERY_NS + 1) * POLL_EVERY_NS);
	}
}

static struct target_counters *counters_named(const struct exporter *exporter, const char *text)
{
	for (size_t i = 0; i < exporter->target_count; i++) {
		if (!strcmp(exporter->targets[i].name, text))
			return &exporter->targets[i];
	}
	return NULL;
}

/* With the lock held. If it fails, the next refresh tries again. */
static void poller_start(struct exporter *exporter, struct group_member *member, bool initial)
{
	struct poller *poller = malloc(sizeof(*poller));

	if (!poller)
		return;
	*poller = (struct poller){.exporter = exporter,
				  .member = member,
				  .counters = counters_named(exporter, member->text),
				  .initial = initial,
				  .asked_ns = TIME_NEVER};
	if (!map_put(&exporter->pollers, (uintptr_t)member, poller) ||
	    thread_start(&poller->thread, "evtap-poller", poller_run, poller)) {
		map_remove(&exporter->pollers, (uintptr_t)member);
		free(poller);
	}
}

/* With the lock held. */
static void poller_stop(struct poller *poller)
{
	poller->stopping = true;
	bell_ring(&poller->bell);
}

static void poller_destroy(struct poller *poller)
{
	thread_join(&poller->thread);
	free(poller->latest);
	free(poller);
}

/* Returns whether the member can be removed. */
static bool update_member(struct exporter *exporter, struct group_member *member, bool initial)
{
	pthread_mutex_lock(&exporter->lock);

	struct poller *poller = map_get(&exporter->pollers, (uintptr_t)member);
	bool done = poller && poller->done;

	if (!poller)
		poller_start(exporter, member, initial);
	else if (done)
		map_remove(&exporter->pollers, (uintptr_t)member);
	else if (member->ended)
		poller_stop(poller);
	pthread_mutex_unlock(&exporter->lock);
	if (done)
		poller_destroy(poller);
	return done;
}

void exporter_refresh(struct exporter *exporter)
{
	group_refresh(exporter->group);
	for (size_t i = group_count(exporter->group); i--;) {
		if (update_member(exporter, group_at(exporter->group, i), false))
			group_remove(exporter->group, i);
	}
}

/* A scrape does not wait for a process whose last request failed, or has been open for long. */
static bool is_awaited(const struct exporter *exporter, uint64_t since_ns)
{
	const struct poller *poller;

	for (size_t at = 0; (poller = map_next(&exporter->pollers, &at));) {
		if (!poller->done && (poller->answering || !poller->answered_ns) &&
		    poller->answered_ns < since_ns && poller->asked_ns > since_ns - SCRAPE_WAIT_NS)
			return true;
	}
	return false;
}

void exporter_scrape(struct exporter *exporter, bool openmetrics, FILE *out)
{
	uint64_t now_ns = clock_now_ns();
	struct timespec deadline = clock_timespec(now_ns + SCRAPE_WAIT_NS);
	struct poller *poller;

	pthread_mutex_lock(&exporter->lock);
	for (size_t at = 0; (poller = map_next(&exporter->pollers, &at));) {
		poller->is_scraped = true;
		bell_ring(&poller->bell);
	}
	while (is_awaited(exporter, now_ns) &&
	       !pthread_cond_timedwait(&exporter->answered, &exporter->lock, &deadline))
		;
	for (size_t i = 0; i < exporter->target_count; i++)
		target_counters_clear_gauges(&exporter->targets[i]);
	for (size_t at = 0; (poller = map_next(&exporter->pollers, &at));) {
		if (!poller->stopping)
			target_counters_add_gauges(poller->counters,
						   poller->answering ? poller->latest : NULL);
	}
	(openmetrics ? report_openmetrics : report_metrics)(
		out, exporter->targets, exporter->target_count, exporter->epoch);
	exporter->scraped = true;
	pthread_mutex_unlock(&exporter->lock);
}

static int start_initial_pollers(struct exporter *exporter)
{
	for (size_t i = 0; i < group_count(exporter->group); i++) {
		struct group_member *member = group_at(exporter->group, i);

		if (!member->target->kind->live)
			return complain_of_usage(
				&metrics_command,
				"%s is a saved log, but metrics needs a running program",
				member->text);
		update_member(exporter, member, true);
	}
	return STATUS_DONE;
}

int exporter_create(char *const *texts, size_t count, bool children, size_t name_limit,
		    struct exporter **out)
{
	struct exporter *exporter = malloc(sizeof(*exporter));
	struct target_counters *targets = calloc(count, sizeof(*targets));

	if (!exporter || !targets) {
		free(exporter);
		free(targets);
		return complain("out of memory");
	}
	*exporter = (struct exporter){.epoch = clock_read_ns(CLOCK_REALTIME) / NS_PER_MS,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .targets = targets};

	pthread_condattr_t monotonic;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&exporter->answered, &monotonic);
	pthread_condattr_destroy(&monotonic);
	for (size_t i = 0; i < count; i++) {
		if (!counters_named(exporter, texts[i]))
			target_counters_init(&targets[exporter->target_count++], texts[i],
					     name_limit);
	}

	int status = group_open(texts, count,
				&(struct group_opts){.children = children, .patient = true},
				&exporter->group);

	if (!status)
		status = start_initial_pollers(exporter);
	if (status)
		exporter_destroy(exporter);
	else
		*out = exporter;
	return status;
}

void exporter_destroy(struct exporter *exporter)
{
	struct poller *poller;

	if (!exporter)
		return;
	pthread_mutex_lock(&exporter->lock);
	for (size_t at = 0; (poller = map_next(&exporter->pollers, &at));)
		poller_stop(poller);
	pthread_mutex_unlock(&exporter->lock);
	for (size_t at = 0; (poller = map_next(&exporter->pollers, &at));)
		poller_destroy(poller);
	map_finish(&exporter->pollers);
	group_destroy(exporter->group);
	for (size_t i = 0; i < exporter->target_count; i++)
		target_counters_finish(&exporter->targets[i]);
	free(exporter->targets);
	free(exporter);
}
