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
#define FAREWELL_NS NS_PER_S
#define RETRY_MS 100

enum turn {
	TURN_CLIENT,    /* the serving thread owns the slot */
	TURN_COLLECTOR, /* the collector reads `request`, and writes `err` and `answer` */
	TURN_ANSWERED,
};

struct client_slot {
	/* Stored with release and loaded with acquire: it hands over the next four fields. */
	_Atomic enum turn turn;
	struct request request;
	struct buffer text;
	int err;
	struct buffer answer;
	atomic_bool vacant;
	atomic_uint serial;

	/* The serving thread's. */
	int fd;
	struct request incoming;
	size_t received, sent;
	struct buffer outgoing;
};

struct server {
	struct collector *collector;
	int listener, doorbell;
	struct thread thread;
	atomic_bool closing;
	bool last_round; /* set once the thread has gone, and its earlier answers with it */
	struct client_slot slots[SERVER_CLIENT_SLOTS];
};

static enum turn whose_turn(struct client_slot *slot)
{
	return atomic_load_explicit(&slot->turn, memory_order_acquire);
}

static void give_turn(struct client_slot *slot, enum turn turn)
{
	atomic_store_explicit(&slot->turn, turn, memory_order_release);
}

static bool is_closing(struct server *server)
{
	return atomic_load_explicit(&server->closing, memory_order_relaxed);
}

static void refuse(int fd, int err)
{
	struct reply reply = {.err = err, .last = 1};

	send(fd, &reply, sizeof(reply), MSG_NOSIGNAL);
	close(fd);
}

static struct client_slot *find_vacant_client_slot(struct server *server)
{
	for (struct client_slot *slot = server->slots; slot < server->slots + SERVER_CLIENT_SLOTS;
	     slot++)
		if (slot->fd < 0 && whose_turn(slot) == TURN_CLIENT)
			return slot;
	return NULL;
}

static void client_slot_client(struct client_slot *slot, int fd)
{
	/* So that the last answer fits, and exit need not wait for the client to read it. */
	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
	slot->fd = fd;
	slot->request = (struct request){0};
	slot->err = 0;
	atomic_store_explicit(&slot->vacant, false, memory_order_relaxed);
}

static int admit_client(struct server *server)
{
	int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct client_slot *slot = find_vacant_client_slot(server);

	if (fd < 0)
		return -errno;
	if (!admission_allows(fd)) {
		refuse(fd, -EACCES);
	} else if (!slot) {
		refuse(fd, -EBUSY);
	} else {
		client_slot_client(slot, fd);
	}
	return 0;
}

static void hang_up(struct server *server, struct client_slot *slot)
{
	close(slot->fd);
	slot->fd = -1;
	slot->received = slot->sent = 0;
	buffer_finish(&slot->outgoing);
	atomic_store_explicit(&slot->vacant, true, memory_order_relaxed);
	atomic_fetch_add_explicit(&slot->serial, 1, memory_order_relaxed);
	if (whose_turn(slot) == TURN_COLLECTOR)
		collector_wake(server->collector);
}

static void take_answer(struct server *server, struct client_slot *slot)
{
	struct reply reply = {
		.request = slot->request,
		.err = slot->err,
		.last = server->last_round,
		.size = slot->answer.size,
	};

	if (slot->fd >= 0) {
		buffer_append(&slot->outgoing, &reply, sizeof(reply));
		buffer_append(&slot->outgoing, slot->answer.bytes, reply.size);
	}
	buffer_finish(&slot->answer);
	give_turn(slot, TURN_CLIENT);
	if (slot->outgoing.failed)
		hang_up(server, slot);
}

/* These two return false once the connection is of no more use. */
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

/* Where the next bytes of a request go, and in `room` how many are due. NULL if there is no place.
 */
static uint8_t *incoming_place(struct client_slot *slot, size_t *room)
{
	size_t head = sizeof(slot->incoming);

	*room = head - min_u64(slot->received, head);
	if (*room || slot->incoming.kind != REQUEST_SETTINGS)
		return (uint8_t *)&slot->incoming + slot->received;
	if (slot->received == head)
		slot->text.size = 0;
	if (slot->incoming.argument > REQUEST_TEXT_MAX ||
	    !buffer_extend_to(&slot->text, slot->incoming.argument + 1))
		return NULL;
	*room = head + slot->incoming.argument - slot->received;
	return slot->text.bytes + slot->received - head;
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
		slot->request = slot->incoming;
		give_turn(slot, TURN_COLLECTOR);
		collector_wake(server->collector);
	}
	return true;
}

/* A request is read only when the previous reply has gone, which bounds what a client costs. */
static short client_slot_interest(struct server *server, struct client_slot *slot)
{
	enum turn turn = whose_turn(slot);

	if (turn == TURN_ANSWERED)
		take_answer(server, slot);
	if (slot->outgoing.size)
		return POLLOUT;
	return turn == TURN_CLIENT ? POLLIN : 0;
}

/* Waits for something to happen, and deals with it. */
static void serve_once(struct server *server, int timeout_ms)
{
	struct pollfd fds[2 + SERVER_CLIENT_SLOTS] = {{server->doorbell, POLLIN},
						      {server->listener, POLLIN}};
	struct client_slot *polled[ARRAY_SIZE(fds)];
	size_t count = 2; /* poll() refuses more entries than the host's RLIMIT_NOFILE */

	for (struct client_slot *slot = server->slots; slot < server->slots + SERVER_CLIENT_SLOTS;
	     slot++) {
		short events = client_slot_interest(server, slot);

		if (slot->fd >= 0) {
			polled[count] = slot;
			fds[count++] = (struct pollfd){slot->fd, events};
		}
	}

	int err = poll(fds, count, timeout_ms) < 0 ? -errno : 0;

	for (size_t i = 2; i < count; i++) {
		if (!fds[i].revents)
			continue;
		if (fds[i].events == POLLOUT ? !send_some(polled[i])
					     : !fds[i].events || !receive_some(server, polled[i]))
			hang_up(server, polled[i]);
	}
	if (fds[0].revents)
		eventfd_read(server->doorbell, &(eventfd_t){0});
	if (fds[1].revents)
		err = admit_client(server);
	if (err && err != -EINTR && err != -EAGAIN)
		poll(NULL, 0, RETRY_MS); /* out of descriptors or memory: don't spin */
}

static void serve(void *context)
{
	struct server *server = context;

	while (!is_closing(server))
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

int server_create(struct collector *collector, pid_t pid, int client_fd, struct server **out)
{
	struct server *server = calloc(1, sizeof(*server));

	if (!server)
		return -ENOMEM;
	server->collector = collector;
	server->listener = -1;
	for (size_t i = 0; i < SERVER_CLIENT_SLOTS; i++)
		server->slots[i].fd = -1;
	server->doorbell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

	int err = server->doorbell < 0 ? -errno : pid ? listen_on_new_name(server, pid) : 0;

	if (client_fd > 0)
		client_slot_client(server->slots, client_fd);
	if (!err)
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
		eventfd_write(server->doorbell, 1);
	thread_join(&server->thread);
}

void server_last_call(struct server *server)
{
	stop_thread(server);
	/* Seats those who have only just connected, and hears what they asked. */
	for (size_t i = 0; i < SERVER_CLIENT_SLOTS && !admit_client(server); i++)
		continue;
	serve_once(server, 0);
	server->last_round = true;
	for (struct client_slot *slot = server->slots; slot < server->slots + SERVER_CLIENT_SLOTS;
	     slot++)
		if (slot->fd >= 0 && slot->request.kind != REQUEST_PERIOD &&
		    slot->request.kind != REQUEST_SETTINGS && slot->err <= 0)
			give_turn(slot, TURN_COLLECTOR);
}

/* Hangs up on those who have been sent everything. Returns whether anyone is left. */
static bool dismiss_served(struct server *server, bool everyone)
{
	bool anyone_left = false;

	for (struct client_slot *slot = server->slots; slot < server->slots + SERVER_CLIENT_SLOTS;
	     slot++) {
		if ((client_slot_interest(server, slot) != POLLOUT || everyone) && slot->fd >= 0)
			hang_up(server, slot);
		anyone_left |= slot->fd >= 0;
	}
	return anyone_left;
}

void server_destroy(struct server *server)
{
	uint64_t deadline_ns = clock_now_ns() + FAREWELL_NS;

	if (!server)
		return;
	stop_thread(server);
	if (server->listener >= 0)
		close(server->listener);
	server->listener = -1;
	while (dismiss_served(server, clock_now_ns() > deadline_ns))
		serve_once(server, RETRY_MS);
	for (size_t i = 0; i < SERVER_CLIENT_SLOTS; i++)
		buffer_finish(&server->slots[i].text);
	if (server->doorbell >= 0)
		close(server->doorbell);
	free(server);
}

enum client_slot_state server_question(struct server *server, size_t slot, struct request *request)
{
	struct client_slot *asker = &server->slots[slot];

	if (whose_turn(asker) != TURN_COLLECTOR)
		return CLIENT_SLOT_QUIET;
	*request = asker->request;
	return atomic_load_explicit(&asker->vacant, memory_order_relaxed) ? CLIENT_SLOT_WITHDRAWN
									  : CLIENT_SLOT_ASKING;
}

const char *server_question_text(struct server *server, size_t slot)
{
	return (const char *)server->slots[slot].text.bytes;
}

unsigned server_client_slot_serial(struct server *server, size_t slot)
{
	return atomic_load_explicit(&server->slots[slot].serial, memory_order_relaxed);
}

void server_answer(struct server *server, size_t slot, int err, void *body, size_t size)
{
	server->slots[slot].err = err;
	server->slots[slot].answer = (struct buffer){body, size, size};
	give_turn(&server->slots[slot], TURN_ANSWERED);
	eventfd_write(server->doorbell, 1);
}
