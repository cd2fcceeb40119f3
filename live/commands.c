#include "live/commands.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "live/session_state.h"

static void change_settings(struct session *session, size_t slot, size_t size)
{
	const char *words = server_question_text(session->server, slot);
	struct settings settings = session->settings;
	const struct setting *changed;
	struct buffer answer = {0};
	char why[SETTING_WHY_SIZE];
	int err = 0;

	for (size_t at = 0; at < size && !err; at += strlen(words + at) + 1)
		err = settings_change(&settings, words + at, &changed, why);
	if (err) {
		buffer_append(&answer, why, strlen(why));
	} else {
		session->settings = settings;
		session_note_failure(
			session, size ? capture_retune(&session->capture, &session->settings) : 0);
		session_note_failure(session, session_follow_suspension(session));
		settings_list(&settings, &answer);
		err = answer.failed ? -ENOMEM : session->err;
	}
	server_answer(session->server, slot, err, answer.bytes, answer.size);
}

/* Answers a slot's question with the figures as they stand, or else with `err`. */
static void answer(struct session *session, size_t slot, int err)
{
	struct pending_command *question = &session->questions[slot];
	struct request request = question->request;
	struct snapshot *snapshot = NULL;

	if (!err && request.kind == REQUEST_SETTINGS) {
		*question = (struct pending_command){0};
		change_settings(session, slot, request.argument);
		return;
	}
	if (question->period) {
		int closed = analyzer_period_close(session->analyzer, question->period,
						   err ? NULL : &snapshot);

		err = err ? err : closed;
	} else if (!err && request.kind == REQUEST_SNAPSHOT && request.argument <= SCOPE_VIEW) {
		err = analyzer_snapshot(session->analyzer, request.argument, &snapshot);
	} else if (!err) {
		err = -EINVAL;
	}
	if (snapshot)
		capture_annotate(&session->capture, snapshot);
	*question = (struct pending_command){0};
	server_answer(session->server, slot, err, snapshot, snapshot ? snapshot->size : 0);
}

void commands_open(struct session *session)
{
	for (size_t slot = 0; session->server && slot < SERVER_CLIENT_SLOTS; slot++) {
		struct pending_command *question = &session->questions[slot];
		enum client_slot_state state =
			server_question(session->server, slot, &question->request);

		if (state == CLIENT_SLOT_WITHDRAWN) {
			answer(session, slot, -ECANCELED);
		} else if (state == CLIENT_SLOT_ASKING &&
			   question->request.kind == REQUEST_SETTINGS && session->opts.unlisted) {
			answer(session, slot, -ENOTSUP);
		} else if (state == CLIENT_SLOT_ASKING && !question->open) {
			session->asked = true;
			question->open = !request_is_for_events(&question->request);
			question->due_ns = collector_now_ns(session->collector);
		}
	}
	subscriptions_update(&session->subscriptions);
	if (session->signal.open)
		return;
	session->signals_seen =
		atomic_exchange_explicit(&session->signals, 0, memory_order_acquire);
	session->signal.open = session->signals_seen;
	session->signal.due_ns = collector_now_ns(session->collector);
}

uint64_t commands_next_edge(const struct session *session)
{
	uint64_t edge_ns =
		session->err ? TIME_NEVER : subscriptions_next_edge(&session->subscriptions);

	for (size_t slot = 0; slot < SERVER_CLIENT_SLOTS; slot++) {
		const struct pending_command *question = &session->questions[slot];

		if (question->open && question->request.kind == REQUEST_PERIOD)
			edge_ns = MIN(edge_ns, question->due_ns);
	}
	return edge_ns;
}

static bool is_due(const struct session *session, const struct pending_command *command, bool last)
{
	if (!command->open)
		return false;
	if (last || session->err || collector_drained_ns(session->collector) >= command->due_ns)
		return true;
	return command->request.kind != REQUEST_PERIOD &&
	       !(session->opts.ends_with_source && collector_is_behind(session->collector)) &&
	       collector_now_ns(session->collector) > command->due_ns + PATIENCE_NS;
}

void commands_settle_questions(struct session *session, bool last)
{
	for (size_t slot = 0; slot < SERVER_CLIENT_SLOTS; slot++) {
		struct pending_command *question = &session->questions[slot];
		int err = session->err;

		if (!is_due(session, question, last))
			continue;
		if (!err && question->request.kind == REQUEST_PERIOD && !question->period) {
			err = analyzer_period_open(session->analyzer, &question->period);
			question->due_ns = collector_drained_ns(session->collector) +
					   MIN(question->request.argument, TIME_NEVER / 2);
			if (!err && !last)
				continue;
		}
		answer(session, slot, err);
	}
}

void commands_settle_signals(struct session *session, bool last)
{
	if (!is_due(session, &session->signal, last))
		return;
	if (!session->err)
		capture_history(&session->capture, session->signals_seen);
	session->signal.open = false;
}
