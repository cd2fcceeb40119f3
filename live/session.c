#include "live/session.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analyzer/analyzer.h"
#include "base/clock.h"
#include "base/error.h"
#include "eventlog/arguments.h"
#include "live/commands.h"
#include "live/session_state.h"

#define RETRY_NS NS_PER_MS
#define FIRST_REQUEST_NS NS_PER_S

int session_create(const struct session_opts *opts, struct session **out)
{
	struct session *session = calloc(1, sizeof(*session));

	if (!session)
		return -ENOMEM;
	session->opts = *opts;
	session->settings = *opts->settings;
	if (session->settings.reveal)
		arguments_reveal();

	int err = collector_create(opts->origin_ns, opts->foreign_clock, &session->collector);

	if (err) {
		free(session);
		return err;
	}
	*out = session;
	return 0;
}

static void stop_threads(struct session *session)
{
	lttng_feed_end(session->lttng);
	subscriptions_finish(&session->subscriptions);
	record_file_destroy(session->record_file, &session->recorder);
	session->record_file = NULL;
	server_destroy(session->server);
	session->server = NULL;
	writer_destroy(session->capture.writer);
	session->capture.writer = NULL;
}

void session_destroy(struct session *session)
{
	if (!session)
		return;
	stop_threads(session);
	flight_finish(&session->capture.flight);
	suspension_finish(&session->suspension);
	analyzer_destroy(session->analyzer);
	lttng_feed_destroy(session->lttng);
	collector_destroy(session->collector);
	free(session);
}

struct collector *session_collector(struct session *session)
{
	return session->collector;
}

void session_ask_snapshot(struct session *session)
{
	atomic_fetch_add_explicit(&session->signals, 1, memory_order_release);
	collector_wake(session->collector);
}

void session_stop(struct session *session)
{
	atomic_store_explicit(&session->stopping, true, memory_order_release);
	collector_wake(session->collector);
}

void session_stop_crashed(struct session *session, const char *ending)
{
	atomic_store_explicit(&session->crash, ending, memory_order_relaxed);
	session_stop(session);
}

static void start_recording(struct session *session)
{
	const struct session_opts *opts = &session->opts;
	char path[sizeof(opts->settings->record) + 16];

	snprintf(path, sizeof(path), opts->snapshot_at_end ? "%s" : "%s.%u", opts->settings->record,
		 opts->pid);

	int err = record_file_create(path, opts->say, &session->record_file);

	if (err)
		opts->say("cannot record to %s: %s", path, errno_text(-err));
	else
		recorder_init(&session->recorder, session->analyzer);
}

void session_note_failure(struct session *session, int err)
{
	if (!err || session->err)
		return;
	session->err = err;
	session->opts.say("tracing has stopped: %s", errno_text(-err));
}

static void note_poll_failure(struct session *session, int err)
{
	if (err)
		session->opts.say("a source of events has failed: %s", errno_text(-err));
}

static void poll_sources(struct session *session, bool last)
{
	note_poll_failure(session, session->err ? 0 : collector_poll(session->collector, last));
}

static int feed(void *context, const struct event_batch *batch)
{
	struct session *session = context;
	int err = capture_feed(&session->capture, batch);

	subscriptions_feed(&session->subscriptions, batch);
	lttng_feed_flush(session->lttng);
	recorder_feed(&session->recorder, batch);
	if (recorder_waiting(&session->recorder) > RECORDER_PORTION)
		record_file_offer(session->record_file, &session->recorder);
	return err;
}

static int advance(void *context, uint64_t time_ns)
{
	struct session *session = context;
	int err = capture_advance(&session->capture, time_ns);

	recorder_advance(&session->recorder);
	if (recorder_is_on(&session->recorder) && !collector_is_behind(session->collector))
		record_file_offer(session->record_file, &session->recorder);
	return err;
}

static int feed_unless_paused(void *context, const struct event_batch *batch)
{
	struct session *session = context;

	return suspension_feed(&session->suspension, &(struct collector_sink){session, feed},
			       batch);
}

static void drain(struct session *session, uint64_t limit_ns)
{
	struct collector_sink sink = {session, feed_unless_paused, advance};

	if (!session->err)
		session_note_failure(session, collector_drain(session->collector, limit_ns, &sink));
}

/* An unlisted session may use a second core, unless it is sending its client the events. */
static void sprint(struct session *session)
{
	const struct collector_sink sink = {session, feed_unless_paused};
	int poll_failure;

	if (session->err || !session->opts.unlisted || session->subscriptions.count)
		return;
	session_note_failure(session,
			     collector_sprint(session->collector, commands_next_edge(session),
					      &sink, &poll_failure));
	note_poll_failure(session, poll_failure);
}

int session_follow_suspension(struct session *session)
{
	const struct collector_sink sink = {session, feed};
	uint64_t now_ns = analyzer_now_ns(session->analyzer);

	if (session->settings.paused == suspension_is_on(&session->suspension))
		return 0;

	int err = session->settings.paused
			  ? suspension_begin(&session->suspension, &sink, now_ns)
			  : suspension_end(&session->suspension, &sink, now_ns,
					   session->opts.foreign_clock ? NULL : session->collector);

	session_retune_sources(session);
	return err;
}

void session_retune_sources(struct session *session)
{
	uint32_t rate = session->settings.sample_rate;

	if (commands_need_samples(session) && (!rate || rate == SAMPLE_RATE_AUTO))
		rate = SAMPLE_RATE_USUAL;
	collector_retune(
		session->collector,
		(struct source_tuning){session->settings.paused,
				       rate == session->opts.settings->sample_rate ? 0 : rate + 1});
}

int session_start(struct session *session)
{
	const struct session_opts *opts = &session->opts;
	const struct settings *settings = opts->settings;
	int err = writer_create(&session->settings, opts->check_out, opts->say,
				&session->capture.writer);

	if (err)
		return err;
	session->lttng = lttng_feed_create(opts);

	struct analyzer_opts analysis = {
		.live = !opts->foreign_clock,
		.program = opts->program,
		.start_prefix = *settings->start ? settings->start : NULL,
		.stop_prefix = *settings->stop ? settings->stop : NULL,
		.pid = opts->pid,
		.unix_ns_at_zero = opts->foreign_clock
					   ? 0
					   : clock_read_ns(CLOCK_REALTIME) -
						     collector_now_ns(session->collector),
		.taker = capture_taker(&session->capture),
		.observer = lttng_feed_observer(session->lttng),
	};

	err = analyzer_create(&analysis, &session->analyzer);
	session->capture.analyzer = session->capture.flight.analyzer = session->analyzer;
	session->capture.say = opts->say;
	err = err ? err : capture_retune(&session->capture, &session->settings);
	if (err) {
		stop_threads(session);
		return err;
	}
	err = server_create(session->collector, opts->unlisted ? 0 : opts->pid, opts->client_fd,
			    !opts->stepped, &session->server);
	if (err)
		opts->say("cannot open a socket: %s; commands such as 'evtap top' cannot reach "
			  "this process, but it still writes snapshots",
			  errno_text(-err));
	session->subscriptions =
		(struct subscriptions){session->server, session->collector, session->analyzer,
				       &session->capture.flight, opts->unlisted};
	if (!opts->foreign_clock)
		session_note_failure(session, capture_advance(&session->capture, 0));
	if (*settings->record)
		start_recording(session);
	session_note_failure(session, session_follow_suspension(session));
	return 0;
}

/* Takes in all that the latest poll allows, stopping at the edges of periods on the way. */
static void catch_up(struct session *session)
{
	uint64_t edge_ns;

	do {
		edge_ns = commands_next_edge(session);
		drain(session, edge_ns);
		commands_answer_clients(session, false);
		subscriptions_settle(&session->subscriptions, session->err);
	} while (collector_drained_ns(session->collector) >= edge_ns);
	commands_answer_signals(session, false);
}

/* When the figures should next be brought up to date, whatever the sources say. */
static uint64_t next_deadline(const struct session *session)
{
	uint64_t every_ns = session->settings.every_ns;
	uint64_t now_ns = collector_now_ns(session->collector);
	uint64_t due_ns = session->pending_signals ? session->signals_due_ns : TIME_NEVER;

	if (atomic_load_explicit(&session->signals, memory_order_relaxed))
		due_ns = now_ns;
	for (size_t slot = 0; slot < SERVER_CLIENT_SLOTS; slot++)
		if (session->commands[slot].message)
			due_ns = MIN(due_ns, session->commands[slot].due_ns);
	if (session->subscriptions.count || recorder_is_on(&session->recorder) || session->lttng)
		due_ns = MIN(due_ns, now_ns + RECORDING_PACE_NS);
	if (session->capture.has_triggers)
		due_ns = MIN(due_ns, now_ns + 2 * TRIGGER_PACE_NS);
	if (every_ns)
		due_ns = MIN(due_ns, (now_ns / every_ns + 1) * every_ns);
	return MAX(due_ns, now_ns + RETRY_NS);
}

/* As an event, so that the recording and the snapshot's eventlog have it too. */
static void note_crash(struct session *session, const char *ending)
{
	struct buffer events = {0};
	char notice[256];

	snprintf(notice, sizeof(notice), "the program %s", ending);
	event_add(&events, analyzer_now_ns(session->analyzer), CAP_NONE,
		  PAYLOAD(notice, strview_of(notice)));
	if (buffer_reserve(&events, EVENT_OVERREAD))
		session_note_failure(
			session, feed(session, &(struct event_batch){events.bytes, events.size}));
	buffer_finish(&events);
}

void session_finish(struct session *session)
{
	const char *crash = atomic_load_explicit(&session->crash, memory_order_relaxed);

	if (session->server)
		server_begin_closing(session->server);
	session->subscriptions.closing = true;
	commands_receive(session);
	do {
		poll_sources(session, true);
		catch_up(session);
	} while (!session->err && !collector_has_ended(session->collector));
	drain(session, TIME_NEVER);
	if (crash && !session->err)
		note_crash(session, crash);
	commands_answer_clients(session, true);
	subscriptions_settle(&session->subscriptions, true);
	commands_receive(session); /* signals that came while an earlier one waited */
	commands_answer_signals(session, true);
	if (!session->err)
		capture_last_offences(&session->capture);
	if (!session->err)
		session_note_failure(session, analyzer_end(session->analyzer));
	if (!session->err && (crash || session->opts.snapshot_at_end))
		capture_end(&session->capture, crash);
}

/* An unlisted session has one client, and does not end before that client's first request. */
static bool is_over(const struct session *session)
{
	return session->opts.ends_with_source && collector_is_exhausted(session->collector) &&
	       (session->had_request || !session->opts.unlisted);
}

/* That client may ask for every event from the start, and reads them at its own pace. */
static bool waits_for_client(const struct session *session, uint64_t started_ns)
{
	if (session->opts.unlisted && !session->had_request)
		return clock_now_ns() < started_ns + FIRST_REQUEST_NS;
	return subscriptions_are_full(&session->subscriptions);
}

/* Returns when the next step is due, whatever the sources say. */
static uint64_t step(struct session *session)
{
	poll_sources(session, false);
	sprint(session);
	catch_up(session);
	return lttng_feed_flush(session->lttng) ? collector_now_ns(session->collector) + RETRY_NS
						: next_deadline(session);
}

void session_run(struct session *session)
{
	uint64_t started_ns = clock_now_ns();

	while (!atomic_load_explicit(&session->stopping, memory_order_acquire)) {
		commands_receive(session);
		if (waits_for_client(session, started_ns)) {
			subscriptions_settle(&session->subscriptions, false);
			collector_doze(session->collector, RECORDING_PACE_NS);
			continue;
		}

		const uint64_t due_ns = step(session);

		if (is_over(session))
			break;
		collector_sleep(session->collector, due_ns);
	}
	session_finish(session);
	stop_threads(session);
}

uint64_t session_step(struct session *session)
{
	commands_receive(session);

	const uint64_t due_ns = step(session);

	return session->opts.origin_ns +
	       (session->err ? collector_now_ns(session->collector) + NS_PER_S
			     : MIN(due_ns, collector_next_poll_ns(session->collector)));
}

void session_list_fds(struct session *session, struct buffer *fds)
{
	struct pollfd own[SERVER_FDS];

	if (session->server)
		buffer_append(fds, own, server_list_fds(session->server, own) * sizeof(*own));
}

size_t session_serve(struct session *session, const struct pollfd *fds)
{
	return session->server ? server_serve(session->server, fds) : 0;
}

void session_divide_flight(struct session *session, size_t divisor)
{
	if (divisor == session->capture.flight_divisor)
		return;
	session->capture.flight_divisor = divisor;
	capture_size_flight(&session->capture, &session->settings);
}

void session_skip_last_snapshot(struct session *session)
{
	session->opts.snapshot_at_end = false;
}

const struct settings *session_settings(const struct session *session)
{
	return &session->settings;
}
