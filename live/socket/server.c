#include "live/socket/server.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/thread.h"
#include "live/socket/admission.h"

#define SEND_BUFFER_BYTES (4 << 20)
#define CLOSING_TIMEOUT_NS NS_PER_S
#define RETRY_MS 100

/* Used by the serving thread, except for a message that is with the collector. */
struct client_slot {
	int fd; /* -1 once the client has gone */
	struct client_message request, hang_up;
	unsigned unanswered; /* how many of those two are with the collector */
	bool subscribed;     /* it has asked for events, so the collector has state for it */
	struct request incoming;
	size_t received, sent;
	struct buffer outgoing;
};

struct server {
	struct collector *collector;
	pid_t pid;
	int listener, wake_fd;
	uint64_t accept_from_ns;
	struct thread thread;
	MAILBOX(struct client_message) requests, answers;
	atomic_bool closing;
	bool last_round; /* the thread has ended, and each answer is now a client's last */
	struct client_slot slots[SERVER_CLIENT_SLOTS];
};

#define for_each_slot(slot, server)                                                                \
	for (struct client_slot * (slot) = (server)->slots;                                        \
	     (slot) < (server)->slots + SERVER_CLIENT_SLOTS; (slot)++)

static void refuse(int fd, int err)
{
	struct reply reply = {.err = err, .last = 1};

	send(fd, &reply, sizeof(reply), MSG_NOSIGNAL);
	close(fd);
}

static void add_client(struct server *server, int fd, bool is_owner)
{
	for_each_slot (slot, server) {
		size_t index = slot - server->slots;

		if (slot->fd >= 0 || slot->unanswered)
			continue;
		/* So that the last answer fits, and exit need not wait for the client to read. */
		setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
		*slot = (struct client_slot){.fd = fd,
					     .request = {.slot = index,
							 .is_owner = is_owner,
							 .text = slot->request.text},
					     .hang_up = {.slot = index, .hung_up = true}};
		return;
	}
	refuse(fd, -EBUSY);
}

static int accept_client(struct server *server)
{
	int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return -errno;

	const enum admission admission = admission_of(fd, server->pid);

	if (admission)
		add_client(server, fd, admission == ADMITTED_OWNER);
	else
		refuse(fd, -EACCES);
	return 0;
}

static void send_to_collector(struct server *server, struct client_message *message)
{
	server->slots[message->slot].unanswered++;
	mailbox_send(&server->requests, message);
	collector_wake(server->collector);
}

static void hang_up(struct server *server, struct client_slot *slot)
{
	close(slot->fd);
	slot->fd = -1;
	buffer_finish(&slot->outgoing);
	if (slot->unanswered || slot->subscribed)
		send_to_collector(server, &slot->hang_up);
}

static void take_answers(struct server *server)
{
	for (struct client_message *message; (message = mailbox_take(&server->answers));) {
		struct client_slot *slot = &server->slots[message->slot];
		struct reply reply = {message->request, message->err, server->last_round,
				      message->answer.size, collector_origin_ns(server->collector)};

		if (slot->fd >= 0) {
			buffer_append(&slot->outgoing, &reply, sizeof(reply));
			buffer_append(&slot->outgoing, message->answer.bytes, reply.size);
		}
		buffer_finish(&message->answer);
		slot->unanswered--;
		if (slot->outgoing.failed)
			hang_up(server, slot);
	}
}

/* These two return false if the connection has ended or failed. */
static bool send_some(struct client_slot *slot)
{
	ssize_t size = send(slot->fd, slot->outgoing.bytes + slot->sent,
			    slot->outgoing.size - slot->sent, MSG_NOSIGNAL);

	if (size < 0)
		return errno == EAGAIN;
	slot->sent += size;
	if (slot->sent == slot->outgoing.size) {
		slot->sent = 0;
		buffer_finish(&slot->outgoing);
	}
	return true;
}

/* Where a request's next bytes go, and in `room` how many remain. NULL if they don't fit. */
static uint8_t *incoming_place(struct client_slot *slot, size_t *room)
{
	size_t head = sizeof(slot->incoming);

	*room = head - min_u64(slot->received, head);
	if (*room || slot->incoming.kind != REQUEST_SETTINGS)
		return (uint8_t *)&slot->incoming + slot->received;
	if (slot->received == head)
		slot->request.text.size = 0;
	if (slot->incoming.argument > REQUEST_TEXT_MAX ||
	    !buffer_extend_to(&slot->request.text, slot->incoming.argument + 1))
		return NULL;
	*room = head + slot->incoming.argument - slot->received;
	return slot->request.text.bytes + slot->received - head;
}

static bool receive_some(struct server *server, struct client_slot *slot)
{
	size_t room;
	uint8_t *place = incoming_place(slot, &room);
	ssize_t size = place ? recv(slot->fd, place, room, 0) : 0;

	if (size <= 0)
		return size < 0 && errno == EAGAIN;
	slot->received += size;
	if (!incoming_place(slot, &room))
		return false;
	if (!room) {
		slot->received = 0;
		slot->request.request = slot->incoming;
		slot->subscribed |= request_is_for_events(&slot->incoming);
		send_to_collector(server, &slot->request);
	}
	return true;
}

/* A request is read only when the previous reply has gone, which bounds what a client costs. */
static short poll_events(const struct client_slot *slot)
{
	return (short)(slot->outgoing.size ? POLLOUT : slot->unanswered ? 0 : POLLIN);
}

size_t server_list_fds(struct server *server, struct pollfd fds[SERVER_FDS])
{
	const bool may_accept = clock_now_ns() >= server->accept_from_ns;
	size_t count = 2; /* poll() refuses more entries than the host's RLIMIT_NOFILE */

	take_answers(server);
	fds[0] = (struct pollfd){server->wake_fd, POLLIN};
	fds[1] = (struct pollfd){may_accept ? server->listener : -1, POLLIN};
	for_each_slot (slot, server) {
		if (slot->fd >= 0)
			fds[count++] = (struct pollfd){slot->fd, poll_events(slot)};
	}
	return count;
}

size_t server_serve(struct server *server, const struct pollfd *fds)
{
	const struct pollfd *next = fds + 2;

	for_each_slot (slot, server) {
		const struct pollfd *fd = slot->fd >= 0 ? next++ : NULL;

		if (fd && fd->revents &&
		    (fd->events == POLLOUT ? !send_some(slot)
					   : !fd->events || !receive_some(server, slot)))
			hang_up(server, slot);
	}
	if (fds[0].revents)
		eventfd_read(server->wake_fd, &(eventfd_t){0});

	const int err = fds[1].revents ? accept_client(server) : 0;

	if (err && err != -EAGAIN) /* out of descriptors or memory: don't spin */
		server->accept_from_ns = clock_now_ns() + RETRY_MS * NS_PER_MS;
	return next - fds;
}

/* Waits for something to happen, and deals with it. */
static void serve_once(struct server *server, int timeout_ms)
{
	struct pollfd fds[SERVER_FDS];
	const size_t count = server_list_fds(server, fds);

	if (poll(fds, count,
		 timeout_ms < 0 && fds[1].fd != server->listener ? RETRY_MS : timeout_ms) >= 0)
		server_serve(server, fds);
	else if (errno != EINTR)
		poll(NULL, 0, RETRY_MS);
}

static void serve(void *context)
{
	struct server *server = context;

	while (!atomic_load_explicit(&server->closing, memory_order_relaxed))
		serve_once(server, -1);
}

static int listen_on_new_name(struct server *server, pid_t pid)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	uint64_t nonce = clock_now_ns(); /* early in boot there is nothing better */

	(void)!getrandom(&nonce, sizeof(nonce), GRND_NONBLOCK);

	int length = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
			      PROTOCOL_NAME_PREFIX "%d.%d.%" PRIx64, PROTOCOL_VERSION, pid, nonce);

	server->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (server->listener < 0 ||
	    bind(server->listener, (struct sockaddr *)&address,
		 offsetof(struct sockaddr_un, sun_path) + 1 + length) ||
	    listen(server->listener, SOMAXCONN))
		return -errno;
	return 0;
}

int server_create(struct collector *collector, pid_t pid, int client_fd, bool has_thread,
		  struct server **out)
{
	struct server *server = calloc(1, sizeof(*server));

	if (!server)
		return -ENOMEM;
	server->collector = collector;
	server->pid = pid;
	server->listener = -1;
	for_each_slot (slot, server)
		slot->fd = -1;
	server->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

	int err = server->wake_fd < 0 ? -errno : pid ? listen_on_new_name(server, pid) : 0;

	if (client_fd > 0)
		add_client(server, client_fd, true);
	if (!err && has_thread)
		err = thread_start(&server->thread, "evtap-socket", serve, server);
	if (err) {
		server_destroy(server);
		return err;
	}
	*out = server;
	return 0;
}

static void stop_thread(struct server *server)
{
	atomic_store_explicit(&server->closing, true, memory_order_relaxed);
	if (server->thread.name)
		eventfd_write(server->wake_fd, 1);
	thread_join(&server->thread);
}

void server_begin_closing(struct server *server)
{
	stop_thread(server);
	/* Clients that have only just connected are served too. */
	for (size_t i = 0; i < SERVER_CLIENT_SLOTS && !accept_client(server); i++)
		continue;
	serve_once(server, 0);
	server->last_round = true;
	for_each_slot (slot, server) {
		uint64_t kind = slot->request.request.kind;

		if (slot->fd >= 0 && !slot->unanswered && kind != REQUEST_PERIOD &&
		    kind != REQUEST_SAMPLED_PERIOD && kind != REQUEST_SETTINGS &&
		    slot->request.err != REPLY_END_OF_EVENTS)
			send_to_collector(server, &slot->request);
	}
}

/* Hangs up on the clients that have been sent everything. Returns whether any is left. */
static bool hang_up_on_served(struct server *server, bool everyone)
{
	bool anyone_left = false;

	take_answers(server);
	for_each_slot (slot, server) {
		if (slot->fd >= 0 && (!slot->outgoing.size || everyone))
			hang_up(server, slot);
		anyone_left |= slot->fd >= 0;
	}
	return anyone_left;
}

void server_destroy(struct server *server)
{
	uint64_t deadline_ns = clock_now_ns() + CLOSING_TIMEOUT_NS;

	if (!server)
		return;
	stop_thread(server);
	if (server->listener >= 0)
		close(server->listener);
	server->listener = -1;
	while (hang_up_on_served(server, clock_now_ns() > deadline_ns))
		serve_once(server, RETRY_MS);
	for_each_slot (slot, server)
		buffer_finish(&slot->request.text);
	if (server->wake_fd >= 0)
		close(server->wake_fd);
	free(server);
}

struct client_message *server_receive(struct server *server)
{
	return mailbox_take(&server->requests);
}

void server_answer(struct server *server, struct client_message *message, int err, void *body,
		   size_t size)
{
	message->err = err;
	message->answer = (struct buffer){body, size, size};
	mailbox_send(&server->answers, message);
	eventfd_write(server->wake_fd, 1);
}
