/* Targets for what a traced process is told: settings, and requests on its socket. */
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/thread.h"
#include "live/session.h"
#include "live/socket/protocol.h"
#include "tests/fuzz/fuzz.h"

#define QUIET_MS 30

/* Each setting is given the text. What it then shows must set it to the same. */
void fuzz_settings(struct fuzz_input input)
{
	static struct settings settings;
	char *text = fuzz_string(input), why[SETTING_WHY_SIZE];
	char shown[SETTING_VALUE_SIZE], again[SETTING_VALUE_SIZE];
	const struct setting *changed;

	settings_set_defaults(&settings);
	settings_change(&settings, text, &changed, why);
	for (const struct setting *at = setting_table; at < setting_table + setting_count; at++) {
		if (at->set(&settings, text)) {
			setting_explain(at, text, why);
		} else if (at->show) {
			at->show(&settings, shown);
			REQUIRE(!at->set(&settings, shown));
			at->show(&settings, again);
			REQUIRE(!strcmp(shown, again));
		}
	}
	free(text);
}

static void run(void *session)
{
	session_run(session);
}

/* With no slash and no "..", a setting cannot send snapshots out of our folder. */
static void send_confined(int fd, struct fuzz_input input)
{
	uint8_t bytes[2 * REQUEST_TEXT_MAX];
	size_t size = min_u64(input.size, sizeof(bytes));

	for (size_t i = 0; i < size; i++) {
		bool leaves =
			input.at[i] == '/' || (i && input.at[i] == '.' && bytes[i - 1] == '.');

		bytes[i] = leaves ? '_' : input.at[i];
	}
	REQUIRE(send(fd, bytes, size, MSG_DONTWAIT) == (ssize_t)size);
}

/* The session has no pid, so it listens nowhere: its one client is at the other end of a pair. */
void fuzz_requests(struct fuzz_input input)
{
	static struct settings settings;
	struct session *session;
	struct thread thread;
	char reply[1 << 16];
	int ends[2];

	settings_set_defaults(&settings);
	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
	send_confined(ends[0], input);
	shutdown(ends[0], SHUT_WR);

	const struct session_opts opts = {&settings, "fuzz", .origin_ns = clock_now_ns(),
					  .client_fd = ends[1], .say = fuzz_say_nothing};

	REQUIRE(!session_create(&opts, &session) && !session_start(session));
	REQUIRE(!thread_start(&thread, "session", run, session));
	while (poll(&(struct pollfd){ends[0], POLLIN}, 1, QUIET_MS) > 0 &&
	       read(ends[0], reply, sizeof(reply)) > 0)
		continue;
	close(ends[0]);
	session_stop(session);
	thread_join(&thread);
	session_destroy(session);
}
