#include "analyzer/history/intervals.h"

#include "analyzer/about.h"
#include "analyzer/gauges.h"
#include "analyzer/gc/gc.h"
#include "analyzer/history/build.h"
#include "analyzer/history/distribute.h"
#include "analyzer/spans/charges.h"
#include "analyzer/spans/slowest.h"
#include "analyzer/thread_dump.h"
#include "analyzer/threads/threads.h"

/* A period of unknown length starts with buckets that double to 1 ms, and keeps at most 256. */
#define FINE_BUCKET_NS 15625
#define PICTURE_BUCKETS 256

/* A silence of more `every` periods than this, as after SIGSTOP, is one period. */
#define SILENT_PERIODS_MAX 16

static void discard(struct analyzer *analyzer, struct period *period)
{
	if (period)
		slowest_finish(analyzer, &period->slowest);
	period_destroy(period);
}

static void clear_totals(struct analyzer *analyzer)
{
	spans_separate_totals(analyzer);
	tally_finish(&analyzer->totals);
	slowest_finish(analyzer, &analyzer->slowest);
}

void intervals_cut(struct analyzer *analyzer)
{
	spans_drain(analyzer);
	threads_drain(analyzer);
	gauges_drain(analyzer);
	waits_drain(analyzer);
	gc_drain(analyzer);
	stack_tally_drain(&analyzer->stacks, &analyzer->deltas);
	deltas_distribute(analyzer);
}

/* Starts a period now, which must be where an interval starts. */
static struct period *begin(struct analyzer *analyzer, struct period shape)
{
	struct period *period = NULL;

	spans_separate_totals(analyzer);
	shape.bytes_limit = analyzer->limits.period_bytes;
	analyzer_check(analyzer, period_create(&shape, analyzer->now_ns, &period));
	if (period) {
		cds_list_add_tail(&period->link, &analyzer->periods);
		analyzer->next_cut_ns = min_u64(analyzer->next_cut_ns, period->due_ns);
	}
	return period;
}

static struct period *begin_picture(struct analyzer *analyzer, uint64_t bucket_ns)
{
	return begin(analyzer,
		     (struct period){.bucket_ns = bucket_ns, .bucket_limit = PICTURE_BUCKETS});
}

/* The least multiple of the wanted bucket that keeps the history within HISTORY_BUCKETS_MAX. */
static uint64_t history_bucket_ns(const struct analyzer_opts *opts)
{
	return ((opts->history_ns - 1) / opts->bucket_ns / HISTORY_BUCKETS_MAX + 1) *
	       opts->bucket_ns;
}

static size_t history_buckets(const struct analyzer_opts *opts)
{
	return (opts->history_ns - 1) / history_bucket_ns(opts) + 1;
}

static void begin_history(struct analyzer *analyzer)
{
	analyzer->history =
		begin(analyzer, (struct period){.bucket_ns = history_bucket_ns(&analyzer->opts),
						.bucket_limit = history_buckets(&analyzer->opts),
						.rolling = true});
}

/* No event comes for the first `silent_ns`. */
static void begin_every(struct analyzer *analyzer, uint64_t silent_ns)
{
	const struct analyzer_opts *opts = &analyzer->opts;
	uint64_t bucket_ns = opts->bucket_ns ? opts->bucket_ns : FINE_BUCKET_NS;
	uint64_t length_ns = opts->every_ns;

	if (silent_ns / length_ns > SILENT_PERIODS_MAX) {
		length_ns *= silent_ns / length_ns;
		bucket_ns = length_ns / SILENT_PERIODS_MAX;
	}
	analyzer->every = begin(analyzer, (struct period){.bucket_ns = bucket_ns,
							  .bucket_limit = 4 * PICTURE_BUCKETS});
	analyzer->every_due_ns = analyzer->now_ns + length_ns;
	analyzer->next_cut_ns = min_u64(analyzer->next_cut_ns, analyzer->every_due_ns);
}

/* Ends a period whose last interval has been cut, and gives its snapshot to the taker. */
static void hand_over(struct analyzer *analyzer, struct period *period, struct strview subject)
{
	const struct snapshot_taker *taker = &analyzer->opts.taker;
	struct snapshot *snapshot = NULL;

	if (period && !analyzer->error)
		analyzer_check(analyzer, snapshot_of_period(analyzer, period, subject, &snapshot));
	if (snapshot)
		taker->take(taker->context, snapshot);
	discard(analyzer, period);
}

/* The figures start now: earlier events only tell which spans and threads exist. */
static void start_figures(struct analyzer *analyzer)
{
	const struct analyzer_opts *opts = &analyzer->opts;

	clear_totals(analyzer);
	analyzer->start_ns = analyzer->now_ns;
	if (!opts->by_detail && !opts->matching_only)
		trends_start(analyzer);
	if (opts->picture)
		analyzer->history = begin_picture(analyzer, FINE_BUCKET_NS);
	else if (opts->history_ns && opts->bucket_ns)
		begin_history(analyzer);
	if (opts->every_ns)
		begin_every(analyzer, 0);
	analyzer->labels_hold_totals = !opts->live && cds_list_empty(&analyzer->periods);
}

void intervals_restart(struct analyzer *analyzer)
{
	if (analyzer->now_ns != analyzer->start_ns || analyzer->now_ns < analyzer->opts.from_ns)
		return;
	intervals_cut(analyzer);
	discard(analyzer, analyzer->history);
	discard(analyzer, analyzer->every);
	analyzer->history = analyzer->every = NULL;
	start_figures(analyzer);
}

/* Does what is due now, and finds the time of the next cut. No event comes before `until_ns`. */
static void start_interval(struct analyzer *analyzer, uint64_t until_ns)
{
	const struct analyzer_opts *opts = &analyzer->opts;
	struct cds_list_head *head = &analyzer->periods;

	if (analyzer->now_ns == max_u64(opts->from_ns, analyzer->start_ns))
		start_figures(analyzer);
	if (analyzer->now_ns == analyzer->every_due_ns) {
		hand_over(analyzer, analyzer->every, (struct strview){0});
		begin_every(analyzer, until_ns - analyzer->now_ns);
	}
	analyzer->next_cut_ns =
		min_u64(analyzer->every_due_ns, opts->to_ns ? opts->to_ns : TIME_NEVER);
	if (analyzer->now_ns < opts->from_ns)
		analyzer->next_cut_ns = min_u64(analyzer->next_cut_ns, opts->from_ns);
	analyzer->done = analyzer->next_cut_ns <= analyzer->now_ns;
	analyzer->next_cut_ns = min_u64(analyzer->next_cut_ns, trends_turn(analyzer, until_ns));
	for (struct cds_list_head *link = head->next; link != head && !analyzer->done;
	     link = link->next) {
		struct period *period = container_of(link, struct period, link);

		if (period->due_ns == analyzer->now_ns)
			analyzer_check(analyzer, period_turn(period, until_ns));
		analyzer->next_cut_ns = min_u64(analyzer->next_cut_ns, period->due_ns);
	}
}

bool intervals_pass(struct analyzer *analyzer, uint64_t time_ns)
{
	if (!analyzer->started) {
		analyzer->started = true;
		analyzer->start_ns = analyzer->now_ns = analyzer->opts.live ? 0 : time_ns;
		analyzer->every_due_ns = TIME_NEVER;
		start_interval(analyzer, time_ns);
	}
	while (analyzer->next_cut_ns <= time_ns && !analyzer->done && !analyzer->error) {
		analyzer->now_ns = analyzer->next_cut_ns;
		intervals_cut(analyzer);
		start_interval(analyzer, time_ns);
	}
	if (!analyzer->done)
		analyzer->now_ns = max_u64(analyzer->now_ns, time_ns);
	return !analyzer->done;
}

void intervals_move_start(struct analyzer *analyzer, uint64_t time_ns)
{
	struct cds_list_head *head = &analyzer->periods;

	for (struct cds_list_head *link = head->next; link != head; link = link->next) {
		struct period *period = container_of(link, struct period, link), *fresh = NULL;
		const struct period shape = {.bucket_ns = period->bucket_ns,
					     .bucket_limit = period->bucket_limit,
					     .bytes_limit = period->bytes_limit,
					     .rolling = period->rolling};
		struct buffer buckets = period->buckets;

		analyzer_check(analyzer, period_create(&shape, time_ns, &fresh));
		if (!fresh)
			return;
		period->buckets = fresh->buckets;
		period->due_ns = fresh->due_ns;
		fresh->buckets = buckets;
		period_destroy(fresh);
	}
	discard(analyzer, analyzer->history);
	discard(analyzer, analyzer->every);
	analyzer->history = analyzer->every = NULL;
	analyzer->started = false;
	intervals_pass(analyzer, time_ns);
}

bool intervals_open_window(struct analyzer *analyzer, const struct span *span)
{
	static const char crowded[] = "too many occurrences of the WINDOW span were open at once, "
				      "so some have no snapshot";
	const struct snapshot_taker *taker = &analyzer->opts.taker;

	if (analyzer->window_count == WINDOWS_MAX) {
		about_add_notice(analyzer, (struct strview){crowded, strlen(crowded)});
		return false;
	}
	if (taker->has_room && !taker->has_room(taker->context))
		return false;
	intervals_cut(analyzer);
	analyzer->windows[analyzer->window_count++] =
		(struct window){span, begin_picture(analyzer, FINE_BUCKET_NS)};
	return true;
}

void intervals_close_window(struct analyzer *analyzer, const struct span *span)
{
	for (size_t i = 0; i < analyzer->window_count; i++) {
		struct window window = analyzer->windows[i];

		if (window.span != span)
			continue;
		analyzer->windows[i] = analyzer->windows[--analyzer->window_count];
		intervals_cut(analyzer);
		hand_over(analyzer, window.period, span->label->name.text);
		return;
	}
}

static void end_every(struct analyzer *analyzer)
{
	if (analyzer->every) {
		intervals_cut(analyzer);
		hand_over(analyzer, analyzer->every, (struct strview){0});
		analyzer->every = NULL;
		analyzer->every_due_ns = TIME_NEVER;
	}
}

void intervals_retune(struct analyzer *analyzer, const struct analyzer_opts *opts)
{
	bool new_every = opts->every_ns != analyzer->opts.every_ns;

	analyzer->opts.history_ns = opts->history_ns;
	analyzer->opts.bucket_ns = opts->bucket_ns;
	analyzer->opts.every_ns = opts->every_ns;
	if (!analyzer->history)
		return;
	intervals_cut(analyzer);
	analyzer->history->bucket_limit = history_buckets(opts);
	if (history_bucket_ns(opts) != analyzer->history->bucket_ns) {
		discard(analyzer, analyzer->history);
		begin_history(analyzer);
	}
	if (new_every)
		end_every(analyzer);
	if (new_every && opts->every_ns)
		begin_every(analyzer, 0);
}

void intervals_end(struct analyzer *analyzer)
{
	while (analyzer->window_count)
		intervals_close_window(analyzer, analyzer->windows[0].span);
	end_every(analyzer);
}

/* Ends the interval, for a caller who may come before the first event. */
static int cut_now(struct analyzer *analyzer)
{
	if (analyzer->opts.live)
		intervals_pass(analyzer, analyzer->now_ns);
	intervals_cut(analyzer);
	if (analyzer->now_ns < analyzer->opts.from_ns) {
		clear_totals(analyzer);
		analyzer->start_ns = analyzer->now_ns;
	}
	return analyzer->error;
}

int analyzer_snapshot(struct analyzer *analyzer, enum snapshot_scope scope, struct snapshot **out)
{
	if (cut_now(analyzer))
		return analyzer->error;
	if (scope == SCOPE_HISTORY && analyzer->history)
		return snapshot_of_period(analyzer, analyzer->history, (struct strview){0}, out);
	return snapshot_of_totals(analyzer, scope == SCOPE_VIEW ? analyzer->history : NULL, 0, out);
}

int analyzer_snapshot_since(struct analyzer *analyzer, uint64_t since_ns, struct snapshot **out)
{
	return cut_now(analyzer) ? analyzer->error
				 : snapshot_of_totals(analyzer, NULL, since_ns, out);
}

int analyzer_snapshot_offence(struct analyzer *analyzer, const struct snapshot *offence,
			      struct snapshot **out)
{
	analyzer->offence = offence;

	int err = analyzer_snapshot(analyzer, SCOPE_HISTORY, out);

	analyzer->offence = NULL;
	return err;
}

int analyzer_snapshot_dump(struct analyzer *analyzer, const struct thread_dump *dump,
			   struct snapshot **out)
{
	analyzer->dump = dump;

	const int err = analyzer_snapshot(analyzer, SCOPE_TOTALS, out);

	analyzer->dump = NULL;
	return err;
}

int analyzer_period_open(struct analyzer *analyzer, struct period **out)
{
	intervals_pass(analyzer, analyzer->now_ns);
	*out = cut_now(analyzer) ? NULL : begin_picture(analyzer, 64 * FINE_BUCKET_NS);
	return analyzer->error;
}

int analyzer_period_close(struct analyzer *analyzer, struct period *period, struct snapshot **out)
{
	int err = out ? cut_now(analyzer) : 0;

	if (out && !err)
		err = snapshot_of_period(analyzer, period, (struct strview){0}, out);
	discard(analyzer, period);
	return err;
}

void intervals_finish(struct analyzer *analyzer)
{
	while (!cds_list_empty(&analyzer->periods))
		discard(analyzer, container_of(analyzer->periods.next, struct period, link));
	clear_totals(analyzer);
	trends_finish(analyzer);
	buffer_finish(&analyzer->deltas);
}
