#include "live/socket/client.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "live/socket/finder.h"
#include "live/socket/protocol.h"

#define REPLY_MAX_BYTES (1u << 30)
#define EVENTS_TIMEOUT_NS NS_PER_S

struct client {
	int fd;
	bool awaiting; /* a request has had no reply yet */
	bool ended;

	/* The reply so far. It outlasts a call that times out. */
	struct reply reply;
	struct snapshot *body;
	size_t received;
};

int client_list(pid_t **pids, size_t *count)
{
	struct buffer found = {0};
	int err = finder_list(&found);

	if (err) {
		buffer_finish(&found);
		return err;
	}
	*pids = BUFFER_ITEMS(&found, pid_t);
	*count = BUFFER_COUNT(&found, pid_t);
	return 0;
}

int client_create(pid_t pid, struct client **out)
{
	int fd = finder_connect(pid);

	return fd < 0 ? fd : client_adopt(fd, out);
}

int client_adopt(int fd, struct client **out)
{
	*out = calloc(1, sizeof(**out));
	if (!*out) {
		close(fd);
		return -ENOMEM;
	}
	(*out)->fd = fd;
	return 0;
}

void client_destroy(struct client *client)
{
	if (!client)
		return;
	close(client->fd);
	free(client->body);
	free(client);
}

/* Fills `part`, which is the `size` bytes of the reply that start at `offset`. */
static int receive_part(struct client *client, void *part, size_t offset, size_t size,
			uint64_t deadline_ns)
{
	while (client->received < offset + size) {
		size_t have = client->received - offset;
		ssize_t got = recv(client->fd, (char *)part + have, size - have, MSG_DONTWAIT);

		if (got > 0) {
			client->received += got;
			continue;
		}
		if (!got || errno != EAGAIN)
			return -ESRCH;

		uint64_t now_ns = clock_now_ns();
		struct timespec left = clock_timespec(deadline_ns - now_ns);

		if (now_ns >= deadline_ns)
			return -ETIMEDOUT;
		ppoll(&(struct pollfd){client->fd, POLLIN}, 1, &left, NULL);
	}
	return 0;
}

/* Reads the next reply, and its snapshot if it has one, into the client. */
static int receive_reply(struct client *client, uint64_t deadline_ns)
{
	const struct reply *reply = &client->reply;

	if (!client->received) {
		free(client->body);
		client->body = NULL;
	}

	int err = receive_part(client, &client->reply, 0, sizeof(*reply), deadline_ns);

	if (err)
		return err;
	if (reply->err > REPLY_END_OF_EVENTS || reply->size > REPLY_MAX_BYTES)
		return -EPROTO;
	if (!client->body && !(client->body = malloc(reply->size + 1)))
		return -ENOMEM;
	err = receive_part(client, client->body, sizeof(*reply), reply->size, deadline_ns);
	if (err)
		return err;
	client->received = 0;
	client->awaiting = false;
	client->ended = reply->last;
	return 0;
}

static int ask(struct client *client, struct request request, uint64_t deadline_ns,
	       struct snapshot **out)
{
	const struct reply *reply = &client->reply;

	if (client->ended)
		return -ESRCH;

	/* The reply to a call that timed out is stale, unless there will be no other. */
	int err = client->awaiting ? receive_reply(client, deadline_ns) : 0;

	if (!err && !client->ended) {
		/* If the process has gone this fails, but its last reply is still there to read. */
		send(client->fd, &request, sizeof(request), MSG_NOSIGNAL);
		client->awaiting = true;
		err = receive_reply(client, deadline_ns);
	}
	if (err || reply->err)
		return err ? err : reply->err < 0 ? reply->err : -EPROTO;
	if (memcmp(&reply->request, &request, sizeof(request)) != 0)
		return client->ended ? -ESRCH : -EPROTO;
	/* A process may report only its own figures. */
	if (!snapshot_is_valid(client->body, reply->size) ||
	    snapshot_count(client->body, SNAPSHOT_MEMBERS))
		return -EPROTO;
	*out = client->body;
	client->body = NULL;
	return 0;
}

int client_snapshot(struct client *client, enum snapshot_scope scope, int timeout_ms,
		    struct snapshot **out)
{
	uint64_t deadline_ns =
		timeout_ms < 0 ? TIME_NEVER : clock_now_ns() + timeout_ms * NS_PER_MS;

	return ask(client, (struct request){REQUEST_SNAPSHOT, scope}, deadline_ns, out);
}

int client_period(struct client *client, uint64_t length_ns, bool sampled, struct snapshot **out)
{
	return ask(client,
		   (struct request){sampled ? REQUEST_SAMPLED_PERIOD : REQUEST_PERIOD, length_ns},
		   TIME_NEVER, out);
}

int client_settings(struct client *client, const struct buffer *words, int timeout_ms,
		    struct buffer *answer)
{
	const struct reply *reply = &client->reply;
	struct request request = {REQUEST_SETTINGS, words->size};
	struct iovec parts[] = {{&request, sizeof(request)}, {words->bytes, words->size}};

	if (client->ended)
		return -ESRCH;
	sendmsg(client->fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);

	int err = receive_reply(client, clock_now_ns() + timeout_ms * NS_PER_MS);

	if (err || (!reply->err && reply->request.kind != REQUEST_SETTINGS))
		return err ? err : -ESRCH;
	*answer = (struct buffer){(uint8_t *)client->body, reply->size, reply->size + 1};
	answer->bytes[answer->size] = 0;
	client->body = NULL;
	return reply->err > 0 ? -EPROTO : reply->err;
}

int client_events(struct client *client, struct request request, struct buffer *bytes)
{
	const struct reply *reply = &client->reply;

	if (client->ended)
		return -ESRCH;
	if (!client->awaiting)
		send(client->fd, &request, sizeof(request), MSG_NOSIGNAL);
	client->awaiting = true;

	int err = receive_reply(client, clock_now_ns() + EVENTS_TIMEOUT_NS);

	if (err || reply->err < 0)
		return err ? err : reply->err;
	if (!request_is_for_events(&reply->request))
		return -ESRCH;
	/* A process that exits sends the end of a recording behind whatever was on its way. */
	client->ended = false;
	*bytes = (struct buffer){(uint8_t *)client->body, reply->size, reply->size};
	client->body = NULL;
	return reply->err != REPLY_END_OF_EVENTS;
}

uint64_t client_origin_ns(const struct client *client)
{
	return client->reply.origin_ns;
}
