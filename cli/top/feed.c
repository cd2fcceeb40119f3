#include "cli/top/feed.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/save.h"
#include "cli/symbols_option.h"

#define GRACE_NS (200 * NS_PER_MS)

static void answer_requests(void *context)
{
	struct feed *feed = context;
	struct target *target = feed->target;
	struct feed_answer answer = {0};

	while (recv(feed->thread_fd, &answer.scope, sizeof(answer.scope), 0) > 0) {
		answer = (struct feed_answer){answer.scope};
		answer.err = target->kind->snapshot(target, answer.scope, TARGET_TIMEOUT_MS,
						    &answer.snapshot);
		if (!answer.err)
			symbols_option_rename(&answer.snapshot);
		if (!answer.err)
			target_copy_shares(target, &answer.shares);
		if (!answer.err && answer.scope == SCOPE_HISTORY)
			save_fetch_events(target, &answer.events);
		send(feed->thread_fd, &answer, sizeof(answer), MSG_NOSIGNAL);
	}
}

void feed_answer_finish(struct feed_answer *answer)
{
	free(answer->snapshot);
	answer->snapshot = NULL;
	shares_finish(&answer->shares);
	buffer_finish(&answer->events);
}

int feed_init(struct feed *feed, struct target *target)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	*feed = (struct feed){.target = target, .fd = ends[0], .thread_fd = ends[1]};

	int err = thread_start(&feed->thread, "evtap-feed", answer_requests, feed);

	if (err) {
		close(ends[0]);
		close(ends[1]);
	}
	return err;
}

int feed_ask(struct feed *feed, enum snapshot_scope scope)
{
	return send(feed->fd, &scope, sizeof(scope), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

bool feed_take(struct feed *feed, struct feed_answer *answer)
{
	return recv(feed->fd, answer, sizeof(*answer), MSG_DONTWAIT) == sizeof(*answer);
}

void feed_finish(struct feed *feed)
{
	struct timespec deadline = clock_timespec(clock_read_ns(CLOCK_REALTIME) + GRACE_NS);
	struct feed_answer answer;

	shutdown(feed->fd, SHUT_WR);
	if (pthread_timedjoin_np(feed->thread.id, NULL, &deadline)) {
		/* It waits for a target that does not answer. */
		pthread_cancel(feed->thread.id);
		thread_join(&feed->thread);
	}
	while (feed_take(feed, &answer))
		feed_answer_finish(&answer);
	close(feed->fd);
	close(feed->thread_fd);
}
