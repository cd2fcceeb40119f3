/* Conversations in HTTP/1.x, seen from either end, and split at every byte. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "tests/unit/traffic_rig.h"

#define FD 3
#define STEPS_MAX 10
#define WHOLE SIZE_MAX
#define EACH_BYTE 0

#define GET(path) "GET " path " HTTP/1.1\r\n\r\n"
#define STATUS(code) "HTTP/1.1 " #code " Why\r\n"
#define EMPTY(code) STATUS(code) "Content-Length: 0\r\n\r\n"
#define CHUNKED "Transfer-Encoding: gzip, Chunked\r\n\r\n"
#define EXPECTS "PUT /a HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 40\r\n\r\n"
#define TEN "abc-def-g/"
#define FORTY TEN TEN TEN TEN
#define LONG FORTY FORTY FORTY FORTY FORTY FORTY FORTY

/*
 * A step is ">" and the client's bytes, "<" and the server's, or one of those in take_step(). Each
 * request is told as it ends: its name, its status, and what else is so.
 */
struct conversation {
	const char *steps[STEPS_MAX];
	const char *served;
	const char *made; /* if that differs */
};

static const struct conversation conversations[] = {
	{{">" GET("/a"), "<" EMPTY(200), ">" GET("/b?key=secret"), "<" EMPTY(503)},
	 "GET /a 200; GET /b 503 failed; "},
	{{">" GET("/a") GET("/b") GET("/c"), "<" EMPTY(200) EMPTY(500), "<" EMPTY(201)},
	 "GET /a 200; GET /b 500 failed queued; GET /c 201 queued; "},
	{{">GET /a HTTP/1.0\n\n", "<HTTP/1.0 200\nContent-length:2 \n\nhi", ">\r\n" GET("/b"),
	  "<" EMPTY(200)},
	 "GET /a 200; GET /b 200; "},

	/* Bodies, which may look like messages. */
	{{">POST /a HTTP/1.1\r\nCONTENT-LENGTH: \t19\r\n\r\n" GET("/x"),
	  "<" STATUS(200) "Content-Length: 39\r\n\r\n" EMPTY(500), ">" GET("/b"), "<" EMPTY(200)},
	 "POST /a 200; GET /b 200; "},
	{{">POST /a HTTP/1.1\r\nContent-Length: 1\r\n" CHUNKED
	  "13;x=y\r\n" GET("/x") "\r\n0\r\n\r\n",
	  "<" STATUS(200) CHUNKED "A\r\n" TEN "\r\n00a\r\n0\r\n\r\n56789\r\n0\r\nSum: 1\r\n\r\n",
	  ">" GET("/b"), "<" EMPTY(200)},
	 "POST /a 200; GET /b 200; "},
	{{">" GET("/a"), "<" STATUS(200) "Content-Length: 6000000000\r\n\r\n", "file 5999999999",
	  "file 1", ">" GET("/b"), "<" STATUS(200) CHUNKED "ff\r\n", "file 255", "<\r\n0\r\n\r\n"},
	 "GET /a 200; GET /b 200; "},
	{{">" GET("/a"), "<" STATUS(200) "Content-Length: 9\r\n\r\n", "file 8"}, "open"},
	{{">" GET("/a"), "<" STATUS(200) "\r\n" EMPTY(500), "file 9"}, "open"},
	{{">" GET("/a"), "<" STATUS(200) "\r\nhi", "shutdown"}, "GET /a 200; "},
	{{">" GET("/a"), "<" STATUS(200) "\r\nhi", "close"}, "GET /a 200; "},

	/* Answers that have a length and no body. */
	{{">HEAD /a HTTP/1.1\r\n\r\n" GET("/b") GET("/c") GET("/d"),
	  "<" STATUS(200) "Content-Length: 9\r\n\r\n" STATUS(304) CHUNKED,
	  "<" STATUS(204) "\r\n" STATUS(200) "Content-Length: 1\r\n\r\nx"},
	 "HEAD /a 200; GET /b 304 queued; GET /c 204 queued; GET /d 200 queued; "},
	/* Some servers send one all the same, and their clients drop it. */
	{{">HEAD /a HTTP/1.1\r\n\r\n", "<" STATUS(200) "Content-Length: 2\r\n\r\nhi", ">" GET("/b"),
	  "<" STATUS(200) "Content-Length: 1\r\n\r\nlong", ">" GET("/c"), "<" EMPTY(200)},
	 "HEAD /a 200; GET /b 200; GET /c 200; "},
	{{">" EXPECTS, "<" STATUS(100) "\r\n", ">" FORTY,
	  "<" STATUS(103) "Link: x\r\n\r\n" EMPTY(201)},
	 "PUT /a 201; "},
	{{">" EXPECTS, "<" EMPTY(413), ">" FORTY GET("/b"), "<" EMPTY(200)},
	 "PUT /a 413; GET /b 200; "},
	{{">" GET("/a"), "<" STATUS(101) "Upgrade: websocket\r\n\r\n\x81\x02hi", ">\x81\x02hi",
	  "<" EMPTY(500)},
	 "GET /a 101; "},
	{{">CONNECT user:secret@host:443 HTTP/1.1\r\n\r\n", "<" STATUS(200) "\r\n", ">\x01\x02"},
	 "CONNECT * 200; "},

	/* One end leaves. */
	{{">" GET("/a") GET("/b"), "close"},
	 "GET /a cut; GET /b queued abandoned; ",
	 "GET /a failed cut; GET /b queued abandoned; "},
	{{">" GET("/a"), "<" STATUS(200) "Content-Length: 9\r\n\r\nhi", "close", "open",
	  ">" GET("/b"), "<" EMPTY(200)},
	 "GET /a 200 cut; GET /b 200; ",
	 "GET /a 200 failed cut; GET /b 200; "},
	{{">GET /a HTTP/1.1\r\nAcc", "close", "open", ">" GET("/b"), "<" EMPTY(200)},
	 "GET /b 200; "},
	{{">GET /a HTTP/1.1\r\nCookie: " LONG, "<" EMPTY(431), ">" LONG "\r\n\r\n"},
	 "GET /a 431; ",
	 ""},

	/* Names. */
	{{">GET /a/7 HTTP/1.1\r\nHost: shop:80\r\nCookie: " LONG "\r\n"
	  "TraceParent: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01\r\n\r\n",
	  "<" EMPTY(200), ">GET /b HTTP/1.1\r\ntraceparent: 00-" FORTY "\r\n\r\n", "<" EMPTY(200)},
	 "[4bf92f3577b34da6a3ce929d0e0e4736] GET /a/{id} 200; GET /b 200; ",
	 "[4bf92f3577b34da6a3ce929d0e0e4736] GET shop:80/a/{id} 200; GET /b 200; "},
	{{">" GET("/a?" LONG), "<" EMPTY(200)}, "GET /a 200; "},
	{{">" GET("/" FORTY "x" LONG), "<" EMPTY(404), ">" GET("/a/1"), "<" EMPTY(200),
	  ">" GET("/a/2"), "<" EMPTY(404)},
	 "GET (not found) 404; GET /a/{id} 200; GET /a/{id} 404; "},

	/* Lost notes. */
	{{">" GET("/a"), "drop", "<" EMPTY(200), ">" GET("/b"), "resume", "<" EMPTY(500),
	  ">" GET("/c"), "<" EMPTY(201)},
	 "GET /a abandoned; GET /c 201; "},
};

/* These depend on where a call's bytes begin. */
static const struct conversation whole_conversations[] = {
	{{">" EXPECTS, "<" EMPTY(417), ">" GET("/b"), "<" EMPTY(200)}, "PUT /a 417; GET /b 200; "},
	{{">" GET("/a"), "<nonsense\n", ">" GET("/b"), "<" EMPTY(200)},
	 "GET /a abandoned; GET /b 200; "},
	{{">" GET("/a"), "<" EMPTY(200), ">\x01\x02", "<" EMPTY(400), ">" GET("/b"),
	  "<" EMPTY(200)},
	 "GET /a 200; GET /b 200; "},
	{{">POST /a HTTP/1.1\r\n" CHUNKED "no size", ">" GET("/b"), "<" EMPTY(200)},
	 "POST /a abandoned; GET /b 200; "},
	{{">POST /a HTTP/1.1\r\nContent-Length: -1\r\n\r\n", "<" EMPTY(400), ">" GET("/b"),
	  "<" EMPTY(200)},
	 "GET /b 200; "},
	{{">" GET("/a"), "file 99", ">" GET("/b"), "<" EMPTY(200)},
	 "GET /a abandoned; GET /b 200; "},
	{{">SSH-2.0-x\r\n", "<SSH-2.0-y\r\n", ">GET key\r\n", "<" EMPTY(200)}, ""},
};

/* `split` is a place in each step, or WHOLE or EACH_BYTE. */
static void send_split(bool is_written, const char *bytes, size_t split)
{
	for (size_t left = strlen(bytes), size = split ?: 1; left; size = split ? left : 1) {
		size = min_u64(size, left);
		rig_transfer(FD, is_written, false, bytes, size);
		bytes += size;
		left -= size;
	}
}

static void take_step(const char *step, enum connection_role role, size_t split)
{
	const bool serves = role == ROLE_SERVES;

	rig.now_ns += 100;
	if (*step == '>' || *step == '<')
		send_split((*step == '<') == serves, step + 1, split);
	else if (!strncmp(step, "file ", 5))
		rig_transfer(FD, serves, false, NULL, strtoull(step + 5, NULL, 10));
	else if (!strcmp(step, "shutdown"))
		rig_transfer(FD, serves, false, NULL, 0);
	else if (!strcmp(step, "open"))
		descriptor_follow(FD, role);
	else if (!strcmp(step, "close"))
		descriptor_set(FD, DESCRIPTOR_UNSEEN);
	else if (!(rig.drops_notes = !strcmp(step, "drop")))
		request_tracker_abandon(&rig.tracker, rig.now_ns);
}

static void tell_end(FILE *out, const struct outgoing *begin, struct request_end_fields end)
{
	const unsigned flags = begin->begin.flags | end.flags;

	fprintf(out, "%.*s", (int)begin->name->name.text.size, begin->name->name.text.bytes);
	if (flags & REQUEST_HAS_STATUS)
		fprintf(out, " %u", end.status);
	fprintf(out, "%s%s%s%s; ", flags & REQUEST_FAILED ? " failed" : "",
		flags & REQUEST_CUT_OFF ? " cut" : "", flags & REQUEST_QUEUED ? " queued" : "",
		flags & REQUEST_ABANDONED ? " abandoned" : "");
}

/* What the tracker has made so far. It lasts until the next call. */
static const char *transcript(void)
{
	static char text[8192];
	const struct outgoing *begins[256];
	FILE *out = fmemopen(text, sizeof(text), "w");
	int open = 0;

	*text = '\0';
	buffer_for_each (struct outgoing, event, &rig.tracker.outbox.events) {
		if (event->type == EVENT_REQUEST_BEGIN) {
			begins[event->begin.id] = event;
			open++;
		} else if (event->type == EVENT_REQUEST_TRACE) {
			fprintf(out, "[%016lx%016lx] ", event->trace.high, event->trace.low);
		} else {
			tell_end(out, begins[event->end.id], event->end);
			open--;
		}
	}
	fputs(open ? "open" : "", out);
	fclose(out);
	return text;
}

static void check_no_secret(struct traffic_note note, const char *text, size_t size)
{
	assert_false(size && !(note.flags & NOTE_HAS_TRACE) && memchr(text, '?', size));
}

/* Returns the size of its longest step. */
static size_t check(const struct conversation *conversation, enum connection_role role,
		    size_t split)
{
	const char *expected =
		(role == ROLE_ASKS ? conversation->made : NULL) ?: conversation->served;
	size_t longest = 0;

	rig_init();
	rig.check_note = check_no_secret;
	descriptor_follow(FD, role);
	for (const char *const *step = conversation->steps; *step; step++) {
		take_step(*step, role, split);
		longest = max_u64(longest, strlen(*step));
	}
	if (strcmp(transcript(), expected) != 0)
		fail_msg("role %d, split %zu: \"%s\" is not \"%s\"", role, split, transcript(),
			 expected);
	rig_finish();
	return longest;
}

static void check_every_split(const struct conversation *conversation)
{
	for (enum connection_role role = ROLE_SERVES; role <= ROLE_ASKS; role++) {
		for (size_t split = check(conversation, role, WHOLE); split--;)
			check(conversation, role, split);
	}
}

static void any_split_gives_the_same_requests(void **state UNUSED)
{
	for (size_t i = 0; i < ARRAY_SIZE(conversations); i++)
		check_every_split(&conversations[i]);
}

static void a_target_near_the_limit_has_one_name(void **state UNUSED)
{
	for (int size = HTTP_TARGET_BYTES - 20; size < HTTP_TARGET_BYTES + 3; size++) {
		char request[512];
		const bool fits = size + strlen("GET //end") < HTTP_TARGET_BYTES;
		const bool reaches_end = size + strlen("GET //") <= HTTP_TARGET_BYTES;

		snprintf(request, sizeof(request), ">" GET("/%0*d/end"), size, 0);
		check_every_split(&(struct conversation){{request, "<" EMPTY(200)},
							 fits          ? "GET /{id}/end 200; "
							 : reaches_end ? "GET /{id}/{id} 200; "
								       : "GET /{id} 200; "});
	}
}

static void a_connection_recovers_at_its_next_request(void **state UNUSED)
{
	for (size_t i = 0; i < ARRAY_SIZE(whole_conversations); i++) {
		check(&whole_conversations[i], ROLE_SERVES, WHOLE);
		check(&whole_conversations[i], ROLE_ASKS, WHOLE);
	}
}

static void say(int fd, bool is_written, const char *text)
{
	rig.now_ns += 100;
	rig_transfer(fd, is_written, false, text, strlen(text));
}

static void a_request_runs_from_its_first_byte_to_its_answers_last(void **state UNUSED)
{
	descriptor_follow(FD, ROLE_SERVES);
	say(FD, false, "P");
	say(FD, false, "UT /a HTTP/1.1\r\nContent-Length: 1\r\n\r\n");
	say(FD, false, "x");
	say(FD, true, STATUS(200) "Content-Length: 1\r\n\r\n");
	say(FD, true, "x");

	const struct outgoing *events = BUFFER_ITEMS(&rig.tracker.outbox.events, struct outgoing);

	assert_string_equal(transcript(), "PUT /a 200; ");
	assert_int_equal(events[0].time_ns - events[0].begin.earlier_ns, 101);
	assert_int_equal(events[1].end.received_ns, 200);
	assert_int_equal(events[1].end.answering_ns, 300);
	assert_int_equal(events[1].time_ns, 501);
}

#define IDLE_NS 1000000
#define SAY_BYTES(is_written, text) rig_transfer(FD, is_written, false, text, sizeof(text) - 1)

/* Fails unless so many requests have begun, none of them before an idle time that it came after. */
static void check_starts(size_t count)
{
	buffer_for_each (const struct outgoing, event, &rig.tracker.outbox.events) {
		if (event->type != EVENT_REQUEST_BEGIN)
			continue;
		assert_in_range(event->begin.earlier_ns, 0, IDLE_NS - 1);
		count--;
	}
	assert_int_equal(count, 0);
}

static void a_late_body_does_not_start_the_next_request(void **state UNUSED)
{
	for (int reconnects = 0; reconnects < 2; reconnects++) {
		descriptor_follow(FD, ROLE_SERVES);
		say(FD, false, "PUT /a HTTP/1.1\r\nContent-Length: 1\r\n\r\n");
		say(FD, false, "x");
		say(FD, true, EMPTY(200));
		rig.now_ns += IDLE_NS;
		if (reconnects)
			descriptor_follow(FD, ROLE_SERVES);
		say(FD, false, GET("/b"));
		say(FD, true, EMPTY(200));
	}
	check_starts(4);
}

static void an_earlier_connection_starts_no_request(void **state UNUSED)
{
	descriptor_follow(FD, ROLE_ASKS);
	say(FD, true, "get key\r\n");
	rig.now_ns += IDLE_NS;
	descriptor_follow(FD, ROLE_SERVES);
	say(FD, false, GET("/a"));
	check_starts(1);
}

static void a_blank_line_starts_no_request(void **state UNUSED)
{
	static const char *const talks[][2] = {{GET("/a"), EMPTY(200)}, {"PING\r\n", "+PONG\r\n"}};

	for (size_t i = 0; i < ARRAY_SIZE(talks); i++) {
		descriptor_follow(FD, ROLE_SERVES);
		for (int round = 0; round < 2; round++) {
			say(FD, false, talks[i][0]);
			say(FD, true, talks[i][1]);
			say(FD, false, "\r");
			say(FD, false, "\n");
			rig.now_ns += IDLE_NS;
		}
	}
	check_starts(4);
}

static void a_statement_that_is_prepared_ahead_starts_when_it_is_used(void **state UNUSED)
{
	descriptor_follow(FD, ROLE_SERVES);
	SAY_BYTES(false, "P\0\0\0\021s\0SELECT 1\0\0\0H\0\0\0\4");
	SAY_BYTES(true, "1\0\0\0\4");
	rig.now_ns += IDLE_NS;
	SAY_BYTES(false, "B\0\0\0\015\0s\0\0\0\0\0\0\0E\0\0\0\011\0\0\0\0\0S\0\0\0\4");
	check_starts(1);
}

static void a_connection_lasts_as_long_as_any_copy(void **state UNUSED)
{
	descriptor_follow(FD, ROLE_SERVES);
	say(FD, false, GET("/a"));
	descriptor_copy(9, FD);
	descriptor_follow(FD, ROLE_SERVES);
	say(FD, false, GET("/b"));
	say(9, true, EMPTY(201));
	descriptor_copy(FD, 1);
	say(FD, true, EMPTY(200));
	assert_string_equal(transcript(), "GET /a 201; GET /b cut; ");
}

static void an_inherited_connection_shows_its_role(void **state UNUSED)
{
	descriptor_follow(FD, ROLE_UNKNOWN);
	say(FD, false, EMPTY(200));
	say(FD, true, "GET /a HTTP/1.1\r\nHost: shop\r\n\r\n");
	say(FD, false, EMPTY(201));
	assert_string_equal(transcript(), "GET shop/a 201; ");
}

/* One thread reads the answer before the other's write() has returned. */
static void an_answer_that_overtakes_its_request_shifts_no_others(void **state UNUSED)
{
	const struct iovec late = {GET("/b"), strlen(GET("/b"))};

	descriptor_follow(FD, ROLE_ASKS);
	say(FD, true, GET("/a"));
	say(FD, false, EMPTY(200));
	descriptor_will_write(FD, false);
	say(FD, false, EMPTY(500));
	descriptor_take(&(struct transfer){FD, true, false, &late, 1, late.iov_len});
	say(FD, true, GET("/c"));
	say(FD, false, EMPTY(201));
	assert_string_equal(transcript(), "GET /a 200; GET /c 201; ");
}

static void a_long_pipeline_stays_in_step(void **state UNUSED)
{
	descriptor_follow(FD, ROLE_SERVES);
	for (int i = 0; i < 200; i++)
		say(FD, false, GET("/a"));
	for (int i = 0; i < 199; i++)
		say(FD, true, STATUS(200) "Content-Length: 1\r\n\r\nx");
	say(FD, true, EMPTY(201));
	assert_null(strstr(transcript(), "abandoned"));
	assert_string_equal(strstr(transcript(), "201"), "201 queued; ");
}

static void what_cannot_be_read_gets_one_notice(void **state UNUSED)
{
	for (int fd = 3; fd < 9; fd++) {
		descriptor_follow(fd, ROLE_SERVES);
		say(fd, false, fd % 2 ? "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" : "\x16\x03\x01");
		say(fd, false, GET("/a"));
	}
	assert_non_null(strstr(request_tracker_next_notice(&rig.tracker, 0, 0), "HTTP/2"));
	assert_non_null(strstr(request_tracker_next_notice(&rig.tracker, 0, 0), "encrypted"));
	assert_null(request_tracker_next_notice(&rig.tracker, 0, 0));
	assert_string_equal(transcript(), "");
}

static int set_up(void **state UNUSED)
{
	rig_init();
	return 0;
}

static int tear_down(void **state UNUSED)
{
	rig_finish();
	return 0;
}

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_split_gives_the_same_requests),
		cmocka_unit_test(a_target_near_the_limit_has_one_name),
		cmocka_unit_test(a_connection_recovers_at_its_next_request),
		WITH_RIG(a_request_runs_from_its_first_byte_to_its_answers_last),
		WITH_RIG(a_late_body_does_not_start_the_next_request),
		WITH_RIG(an_earlier_connection_starts_no_request),
		WITH_RIG(a_blank_line_starts_no_request),
		WITH_RIG(a_statement_that_is_prepared_ahead_starts_when_it_is_used),
		WITH_RIG(a_connection_lasts_as_long_as_any_copy),
		WITH_RIG(an_inherited_connection_shows_its_role),
		WITH_RIG(an_answer_that_overtakes_its_request_shifts_no_others),
		WITH_RIG(a_long_pipeline_stays_in_step),
		WITH_RIG(what_cannot_be_read_gets_one_notice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
