#include "live/commands.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "live/session_state.h"
#include "snapshot/findings.h"

static void change_settings(struct session *session, struct client_message *message)
{
	const char *words = (const char *)message->text.bytes;
	size_t size = message->request.argument;
	struct settings settings = session->settings;
	const struct setting *changed;
	struct buffer answer = {0};
	char why[SETTING_WHY_SIZE];
	int err = 0;

	for (size_t at = 0; at < size && !err; at += strlen(words + at) + 1)
		err = settings_change(&settings, words + at, &changed, why);
	/* The collector may be root's, and would write there. */
	if (!err && !message->is_owner && strcmp(settings.out, session->settings.out) != 0) {
		snprintf(why, sizeof(why),
			 "out: only root and the user that the collector runs as may change it");
		err = -EINVAL;
	}
	if (err) {
		buffer_append(&answer, why, strlen(why));
	} else {
		session->settings = settings;
		session_note_failure(
			session, size ? capture_retune(&session->capture, &session->settings) : 0);
		session_note_failure(session, session_follow_suspension(session));
		session_retune_sources(session);
		settings_list(&settings, &answer);
		err = answer.failed ? -ENOMEM : session->err;
	}
	server_answer(session->server, message, err, answer.bytes, answer.size);
}

/* Slow instances are most of a snapshot, and a client that asks again and again has had nearly all.
 */
static int take_counts(struct analyzer *analyzer, struct client_message *message,
		       struct snapshot **out)
{
	const int err = analyzer_snapshot_since(analyzer, message->counted_ns, out);

	if (!err)
		message->counted_ns = (*out)->end_ns;
	return err;
}

/* The findings of the totals would never clear, so these are of the rolling history. */
static int take_metrics(struct analyzer *analyzer, struct client_message *message,
			struct snapshot **out)
{
	struct snapshot *history;
	int err = analyzer_snapshot(analyzer, SCOPE_HISTORY, &history);

	if (err)
		return err;

	const struct diagnosis diagnosis = diagnose(history);

	_Static_assert(SYMPTOM_KINDS <= sizeof(history->recent_findings), "a count for each kind");
	free(history);
	err = take_counts(analyzer, message, out);
	for (size_t i = 0; !err && i < diagnosis.count; i++)
		(*out)->recent_findings[diagnosis.symptoms[i].kind]++;
	return err;
}

/* Answers with the figures as they are now, or with `err` if that is not 0. */
static void answer(struct session *session, struct pending_command *command, int err)
{
	struct client_message *message = command->message;
	const struct request *request = &message->request;
	struct period *period = command->period;
	struct thread_dumper *dumper = command->dumper;
	struct snapshot *snapshot = NULL;

	*command = (struct pending_command){0};
	if (!err && request->kind == REQUEST_SETTINGS) {
		change_settings(session, message);
		return;
	}
	if (request->kind == REQUEST_SAMPLED_PERIOD)
		session_retune_sources(session);
	if (period) {
		int closed =
			analyzer_period_close(session->analyzer, period, err ? NULL : &snapshot);

		err = err ? err : closed;
	} else if (dumper) {
		err = err ? err : thread_dumper_snapshot(dumper, &snapshot);
		thread_dumper_destroy(dumper);
	} else if (!err && request->kind == REQUEST_SNAPSHOT &&
		   request->argument <= SCOPE_THREADS) {
		err = analyzer_snapshot(session->analyzer, request->argument, &snapshot);
	} else if (!err && request->kind == REQUEST_SNAPSHOT &&
		   request->argument == SCOPE_METRICS) {
		err = take_metrics(session->analyzer, message, &snapshot);
	} else if (!err && request->kind == REQUEST_SNAPSHOT && request->argument == SCOPE_COUNTS) {
		err = take_counts(session->analyzer, message, &snapshot);
	} else if (!err) {
		err = -EINVAL;
	}
	if (snapshot)
		capture_annotate(&session->capture, snapshot);
	server_answer(session->server, message, err, snapshot, snapshot ? snapshot->size : 0);
}

static void receive(struct session *session, struct client_message *message)
{
	struct pending_command *command = &session->commands[message->slot];

	if (message->hung_up) {
		if (command->message)
			answer(session, command, -ECANCELED);
		subscriptions_cancel(&session->subscriptions, message->slot);
		server_answer(session->server, message, 0, NULL, 0);
		return;
	}
	if (message->request.kind == REQUEST_SETTINGS && session->opts.unlisted) {
		server_answer(session->server, message, -ENOTSUP, NULL, 0);
		return;
	}
	session->had_request = true;
	if (request_is_for_events(&message->request)) {
		subscriptions_request(&session->subscriptions, message);
		return;
	}
	*command = (struct pending_command){message, collector_now_ns(session->collector)};
	if (message->request.kind == REQUEST_SAMPLED_PERIOD)
		session_retune_sources(session);
}

void commands_receive(struct session *session)
{
	struct client_message *message;

	while (session->server && (message = server_receive(session->server)))
		receive(session, message);
	if (session->pending_signals)
		return;
	session->pending_signals =
		atomic_exchange_explicit(&session->signals, 0, memory_order_acquire);
	session->signals_due_ns = collector_now_ns(session->collector);
}

static bool is_for_samples(const struct pending_command *command)
{
	return command->message && command->message->request.kind == REQUEST_SAMPLED_PERIOD;
}

static bool is_for_period(const struct pending_command *command)
{
	return is_for_samples(command) ||
	       (command->message && command->message->request.kind == REQUEST_PERIOD);
}

bool commands_need_samples(const struct session *session)
{
	for (size_t slot = 0; slot < SERVER_CLIENT_SLOTS; slot++)
		if (is_for_samples(&session->commands[slot]))
			return true;
	return false;
}

uint64_t commands_next_edge(const struct session *session)
{
	uint64_t edge_ns =
		session->err ? TIME_NEVER : subscriptions_next_edge(&session->subscriptions);

	for (size_t slot = 0; slot < SERVER_CLIENT_SLOTS; slot++)
		if (is_for_period(&session->commands[slot]) || session->commands[slot].dumper)
			edge_ns = MIN(edge_ns, session->commands[slot].due_ns);
	return edge_ns;
}

/* Unless the time must be `exact`, a source that lags delays an answer only by PATIENCE_NS. */
static bool is_due(const struct session *session, uint64_t due_ns, bool exact)
{
	if (session->err || collector_drained_ns(session->collector) >= due_ns)
		return true;
	return !exact &&
	       !(session->opts.ends_with_source && collector_is_behind(session->collector)) &&
	       collector_now_ns(session->collector) > due_ns + PATIENCE_NS;
}

/* Returns -EAGAIN until the command can be answered. One dump is taken at a time. */
static int step_dump(struct session *session, struct pending_command *command)
{
	const struct request *request = &command->message->request;
	int err = 0;

	if (request->kind != REQUEST_SNAPSHOT || request->argument != SCOPE_THREADS)
		return 0;
	for (size_t slot = 0; !command->dumper && slot < SERVER_CLIENT_SLOTS; slot++)
		if (session->commands[slot].dumper)
			return -EAGAIN;
	if (!command->dumper && collector_ghc_memory(session->collector))
		err = thread_dumper_create(session->collector, session->analyzer,
					   (pid_t)session->opts.pid, &command->dumper);
	if (command->dumper)
		err = thread_dumper_step(command->dumper);
	command->due_ns = collector_now_ns(session->collector);
	return err;
}

void commands_answer_clients(struct session *session, bool last)
{
	for (size_t slot = 0; slot < SERVER_CLIENT_SLOTS; slot++) {
		struct pending_command *command = &session->commands[slot];
		int err = session->err;

		if (!command->message ||
		    !(last || is_due(session, command->due_ns, is_for_period(command))))
			continue;
		/* A period is due twice: at its start, and then at its end. */
		if (!err && is_for_period(command) && !command->period) {
			err = analyzer_period_open(session->analyzer, &command->period);
			command->due_ns = collector_drained_ns(session->collector) +
					  MIN(command->message->request.argument, TIME_NEVER / 2);
			if (!err && !last)
				continue;
		}
		if (!err && !last && (err = step_dump(session, command)) == -EAGAIN)
			continue;
		answer(session, command, err);
	}
}

void commands_answer_signals(struct session *session, bool last)
{
	if (!session->pending_signals || !(last || is_due(session, session->signals_due_ns, false)))
		return;
	if (!session->err)
		capture_history(&session->capture, session->pending_signals);
	session->pending_signals = 0;
}
