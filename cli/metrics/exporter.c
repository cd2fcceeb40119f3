#include "cli/metrics/exporter.h"

#include <stdlib.h>

#include "base/bell.h"
#include "base/clock.h"
#include "base/thread.h"
#include "cli/command.h"
#include "report/prometheus/metrics.h"

/* Between scrapes too, so that a process that is killed takes little with it. */
#define ASK_EVERY_NS NS_PER_S
#define ASK_TIMEOUT_MS 2000
#define SCRAPE_WAIT_NS (250 * NS_PER_MS)

struct asker {
	struct exporter *exporter;
	struct member *member;
	struct account *account;
	struct thread thread;
	struct bell bell;
	bool founder; /* it was there when the exporter started */

	/* Guarded by the exporter's lock. */
	struct snapshot *latest;
	uint64_t asked_ns;    /* when the question under way was put; TIME_NEVER if none is */
	uint64_t answered_ns; /* when the last one to be settled was put; 0 if none was */
	bool answering;
	bool leaving, done; /* its next question is its last; and that one is settled */
};

struct exporter {
	struct group *group;
	uint64_t epoch;
	size_t account_count;

	/* Guards what follows. Only the creator's thread changes `askers`. */
	pthread_mutex_t lock;
	pthread_cond_t settled;
	struct account *accounts;
	struct map askers; /* by the address of their member */
	bool scraped;
};

static int take_answer(struct asker *asker, struct snapshot *snapshot)
{
	/* An old process's past, added to counts that have been served, would be a jump. */
	bool too_late = !asker->latest && asker->founder && asker->exporter->scraped &&
			asker->account->has_counts;
	int err = account_add(asker->account, too_late ? snapshot : asker->latest, snapshot);

	free(asker->latest);
	asker->latest = snapshot;
	return err;
}

static void asker_run(void *context)
{
	struct asker *asker = context;
	struct exporter *exporter = asker->exporter;
	struct target *target = asker->member->target;

	for (bool last = false; !last;) {
		struct snapshot *snapshot;

		pthread_mutex_lock(&exporter->lock);
		last = asker->leaving;
		asker->asked_ns = clock_now_ns();
		pthread_mutex_unlock(&exporter->lock);

		int err = target->kind->snapshot(target, SCOPE_TOTALS, ASK_TIMEOUT_MS, &snapshot);

		pthread_mutex_lock(&exporter->lock);
		asker->answering = !err && !take_answer(asker, snapshot);
		asker->answered_ns = asker->asked_ns;
		asker->asked_ns = TIME_NEVER;
		asker->done = last;
		pthread_cond_broadcast(&exporter->settled);
		pthread_mutex_unlock(&exporter->lock);
		if (!last)
			bell_wait(&asker->bell, clock_now_ns() + ASK_EVERY_NS);
	}
}

static struct account *account_named(const struct exporter *exporter, const char *text)
{
	for (size_t i = 0; i < exporter->account_count; i++) {
		if (!strcmp(exporter->accounts[i].name, text))
			return &exporter->accounts[i];
	}
	return NULL;
}

/* With the lock held. If it fails, the next refresh tries again. */
static void asker_start(struct exporter *exporter, struct member *member, bool founder)
{
	struct asker *asker = malloc(sizeof(*asker));

	if (!asker)
		return;
	*asker = (struct asker){.exporter = exporter,
				.member = member,
				.account = account_named(exporter, member->text),
				.founder = founder,
				.asked_ns = TIME_NEVER};
	if (!map_put(&exporter->askers, (uintptr_t)member, asker) ||
	    thread_start(&asker->thread, "evtap-asker", asker_run, asker)) {
		map_remove(&exporter->askers, (uintptr_t)member);
		free(asker);
	}
}

/* With the lock held. */
static void asker_dismiss(struct asker *asker)
{
	asker->leaving = true;
	bell_ring(&asker->bell);
}

static void asker_destroy(struct asker *asker)
{
	thread_join(&asker->thread);
	free(asker->latest);
	free(asker);
}

/* Returns whether the member can be removed. */
static bool tend(struct exporter *exporter, struct member *member, bool founder)
{
	pthread_mutex_lock(&exporter->lock);

	struct asker *asker = map_get(&exporter->askers, (uintptr_t)member);
	bool done = asker && asker->done;

	if (!asker)
		asker_start(exporter, member, founder);
	else if (done)
		map_remove(&exporter->askers, (uintptr_t)member);
	else if (member->ended)
		asker_dismiss(asker);
	pthread_mutex_unlock(&exporter->lock);
	if (done)
		asker_destroy(asker);
	return done;
}

void exporter_refresh(struct exporter *exporter)
{
	group_refresh(exporter->group);
	for (size_t i = group_count(exporter->group); i--;) {
		if (tend(exporter, group_at(exporter->group, i), false))
			group_remove(exporter->group, i);
	}
}

/* One that has not answered before, or has been at its question for long, is not waited for. */
static bool is_awaited(const struct exporter *exporter, uint64_t since_ns)
{
	const struct asker *asker;

	for (size_t at = 0; (asker = map_next(&exporter->askers, &at));) {
		if (!asker->done && (asker->answering || !asker->answered_ns) &&
		    asker->answered_ns < since_ns && asker->asked_ns > since_ns - SCRAPE_WAIT_NS)
			return true;
	}
	return false;
}

void exporter_scrape(struct exporter *exporter, FILE *out)
{
	uint64_t now_ns = clock_now_ns();
	struct timespec deadline = clock_timespec(now_ns + SCRAPE_WAIT_NS);
	struct asker *asker;

	pthread_mutex_lock(&exporter->lock);
	for (size_t at = 0; (asker = map_next(&exporter->askers, &at));)
		bell_ring(&asker->bell);
	while (is_awaited(exporter, now_ns) &&
	       !pthread_cond_clockwait(&exporter->settled, &exporter->lock, CLOCK_MONOTONIC,
				       &deadline))
		;
	for (size_t i = 0; i < exporter->account_count; i++)
		account_clear_levels(&exporter->accounts[i]);
	for (size_t at = 0; (asker = map_next(&exporter->askers, &at));) {
		if (!asker->leaving)
			account_add_levels(asker->account, asker->answering ? asker->latest : NULL);
	}
	report_metrics(out, exporter->accounts, exporter->account_count, exporter->epoch);
	exporter->scraped = true;
	pthread_mutex_unlock(&exporter->lock);
}

static int start_founders(struct exporter *exporter)
{
	for (size_t i = 0; i < group_count(exporter->group); i++) {
		struct member *member = group_at(exporter->group, i);

		if (!member->target->kind->live)
			return complain_of_usage(
				&metrics_command,
				"%s is a saved log, and metrics are of running programs",
				member->text);
		tend(exporter, member, true);
	}
	return STATUS_DONE;
}

int exporter_create(char *const *texts, size_t count, bool children, size_t name_limit,
		    struct exporter **out)
{
	struct exporter *exporter = malloc(sizeof(*exporter));
	struct account *accounts = calloc(count, sizeof(*accounts));

	if (!exporter || !accounts) {
		free(exporter);
		free(accounts);
		return complain("out of memory");
	}
	*exporter = (struct exporter){.epoch = clock_read_ns(CLOCK_REALTIME) / NS_PER_MS,
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .settled = PTHREAD_COND_INITIALIZER,
				      .accounts = accounts};
	for (size_t i = 0; i < count; i++) {
		if (!account_named(exporter, texts[i]))
			account_init(&accounts[exporter->account_count++], texts[i], name_limit);
	}

	int status = group_open(texts, count,
				&(struct group_opts){.children = children, .patient = true},
				&exporter->group);

	if (!status)
		status = start_founders(exporter);
	if (status)
		exporter_destroy(exporter);
	else
		*out = exporter;
	return status;
}

void exporter_destroy(struct exporter *exporter)
{
	struct asker *asker;

	if (!exporter)
		return;
	pthread_mutex_lock(&exporter->lock);
	for (size_t at = 0; (asker = map_next(&exporter->askers, &at));)
		asker_dismiss(asker);
	pthread_mutex_unlock(&exporter->lock);
	for (size_t at = 0; (asker = map_next(&exporter->askers, &at));)
		asker_destroy(asker);
	map_finish(&exporter->askers);
	group_destroy(exporter->group);
	for (size_t i = 0; i < exporter->account_count; i++)
		account_finish(&exporter->accounts[i]);
	free(exporter->accounts);
	free(exporter);
}
