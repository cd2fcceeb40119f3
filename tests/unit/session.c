/* A session over sources that the test steers, asked through the real socket. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/thread.h"
#include "live/session.h"
#include "live/socket/client.h"

#define LONG_MS 30000

struct puppet {
	struct source source;
	struct format *format;
	struct stream *stream;
	atomic_int to_emit, err;
	atomic_bool holding; /* keeps the watermark where it was */
	uint64_t watermark_ns;
};

static struct {
	struct settings settings;
	struct puppet puppets[2];
	struct session *session;
	struct thread thread;
	struct client *client;
	atomic_int lines_said;
} rig;

static void count_line(const char *format UNUSED, ...)
{
	rig.lines_said++;
}

static int puppet_poll(struct source *source, struct source_poll *poll)
{
	struct puppet *puppet = container_of(source, struct puppet, source);
	int err = puppet->err;

	if (!puppet->stream)
		err = merge_add_stream(poll->merge, puppet->format, CAP_NONE, &puppet->stream);
	for (int left = atomic_exchange(&puppet->to_emit, 0); left && !err; left--)
		err = stream_inject(puppet->stream, EVENT_TEXT, poll->now_ns - 1, "\0\0\0\1hi", 6);
	if (!puppet->holding)
		puppet->watermark_ns = poll->now_ns;
	poll->watermark_ns = MIN(poll->watermark_ns, puppet->watermark_ns);
	return err;
}

static void puppet_destroy(struct source *source)
{
	format_destroy(container_of(source, struct puppet, source)->format);
}

static void run(void *session)
{
	session_run(session);
}

static int set_up(void **state UNUSED)
{
	struct session_opts opts = {
		.settings = &rig.settings,
		.program = "rig",
		.pid = getpid(),
		.origin_ns = clock_now_ns(),
		.say = count_line,
	};

	clearenv();
	settings_init(&rig.settings, count_line);
	assert_int_equal(session_create(&opts, &rig.session), 0);
	for (size_t i = 0; i < ARRAY_SIZE(rig.puppets); i++) {
		rig.puppets[i] = (struct puppet){{puppet_poll, puppet_destroy}};
		assert_int_equal(format_create_own(&rig.puppets[i].format), 0);
		collector_add_source(session_collector(rig.session), &rig.puppets[i].source);
	}
	assert_int_equal(session_start(rig.session), 0);
	assert_int_equal(thread_start(&rig.thread, "rig", run, rig.session), 0);
	return client_create(getpid(), &rig.client);
}

static void stop(void)
{
	session_stop(rig.session);
	thread_join(&rig.thread);
}

static int tear_down(void **state UNUSED)
{
	stop();
	client_destroy(rig.client);
	session_destroy(rig.session);
	return 0;
}

/* The count of events, or the error. */
static int64_t events(int timeout_ms)
{
	struct snapshot *snapshot;
	int64_t result = client_snapshot(rig.client, SCOPE_VIEW, timeout_ms, &snapshot);

	if (!result) {
		result = (int64_t)snapshot->events;
		free(snapshot);
	}
	return result;
}

static void hold(void)
{
	rig.puppets[1].holding = true;
	assert_int_equal(events(LONG_MS), 0); /* once the session's patience has run out */
}

static void one_source_holds_all_back_but_an_answer_still_comes(void **state UNUSED)
{
	hold();
	rig.puppets[0].to_emit = 3;
	assert_int_equal(events(LONG_MS), 0);
	rig.puppets[1].holding = false;
	assert_int_equal(events(LONG_MS), 3);
}

static void a_late_reply_is_not_taken_for_the_next(void **state UNUSED)
{
	hold();
	while (events(0) != -ETIMEDOUT)
		continue;
	usleep(700000); /* the reply, with no events, is now on its way */
	rig.puppets[0].to_emit = 2;
	rig.puppets[1].holding = false;
	assert_int_equal(events(LONG_MS), 2);
}

static void a_failed_source_is_said_once_and_the_others_go_on(void **state UNUSED)
{
	assert_int_equal(events(LONG_MS), 0);
	rig.puppets[0].err = -EIO;
	assert_int_equal(events(LONG_MS), 0);
	rig.puppets[1].to_emit = 4;
	assert_int_equal(events(LONG_MS), 4);
	assert_int_equal(rig.lines_said, 1);
}

static void the_final_figures_hold_nothing_back(void **state UNUSED)
{
	struct client *other;

	hold();
	rig.puppets[0].to_emit = 5;
	stop();
	assert_int_equal(events(LONG_MS), 5);
	assert_int_equal(events(LONG_MS), -ESRCH);
	assert_int_equal(client_create(getpid(), &other), -ENOENT);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(one_source_holds_all_back_but_an_answer_still_comes),
		TEST(a_late_reply_is_not_taken_for_the_next),
		TEST(a_failed_source_is_said_once_and_the_others_go_on),
		TEST(the_final_figures_hold_nothing_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
