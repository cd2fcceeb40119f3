#include "live/errands.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "live/session_state.h"

static void change_settings(struct session *session, size_t seat, size_t size)
{
	const char *words = server_question_text(session->server, seat);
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
		session_note_failure(session, session_follow_pause(session));
		settings_list(&settings, &answer);
		err = answer.failed ? -ENOMEM : session->err;
	}
	server_answer(session->server, seat, err, answer.bytes, answer.size);
}

/* Answers a seat's question with the figures as they stand, or else with `err`. */
static void answer(struct session *session, size_t seat, int err)
{
	struct errand *question = &session->questions[seat];
	struct request request = question->request;
	struct snapshot *snapshot = NULL;

	if (!err && request.kind == REQUEST_SETTINGS) {
		*question = (struct errand){0};
		change_settings(session, seat, request.argument);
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
	*question = (struct errand){0};
	server_answer(session->server, seat, err, snapshot, snapshot ? snapshot->size : 0);
}

void errands_open(struct session *session)
{
	for (size_t seat = 0; session->server && seat < SERVER_SEATS; seat++) {
		struct errand *question = &session->questions[seat];
		enum seat_state state = server_question(session->server, seat, &question->request);

		if (state == SEAT_WITHDRAWN) {
			answer(session, seat, -ECANCELED);
		} else if (state == SEAT_ASKING && question->request.kind == REQUEST_SETTINGS &&
			   session->opts.unlisted) {
			answer(session, seat, -ENOTSUP);
		} else if (state == SEAT_ASKING && !question->open) {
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

uint64_t errands_next_edge(const struct session *session)
{
	uint64_t edge_ns =
		session->err ? TIME_NEVER : subscriptions_next_edge(&session->subscriptions);

	for (size_t seat = 0; seat < SERVER_SEATS; seat++) {
		const struct errand *question = &session->questions[seat];

		if (question->open && question->request.kind == REQUEST_PERIOD)
			edge_ns = MIN(edge_ns, question->due_ns);
	}
	return edge_ns;
}

static bool is_due(const struct session *session, const struct errand *errand, bool last)
{
	if (!errand->open)
		return false;
	if (last || session->err || collector_drained_ns(session->collector) >= errand->due_ns)
		return true;
	return errand->request.kind != REQUEST_PERIOD &&
	       !(session->opts.ends_with_source && collector_is_behind(session->collector)) &&
	       collector_now_ns(session->collector) > errand->due_ns + PATIENCE_NS;
}

void errands_settle_questions(struct session *session, bool last)
{
	for (size_t seat = 0; seat < SERVER_SEATS; seat++) {
		struct errand *question = &session->questions[seat];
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
		answer(session, seat, err);
	}
}

void errands_settle_signals(struct session *session, bool last)
{
	if (!is_due(session, &session->signal, last))
		return;
	if (!session->err)
		capture_history(&session->capture, session->signals_seen);
	session->signal.open = false;
}
