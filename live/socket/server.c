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
	TURN_CLIENT,    /* the serving thread owns the seat */
	TURN_COLLECTOR, /* the collector reads `request`, and writes `err` and `answer` */
	TURN_ANSWERED,
};

struct seat {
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
	struct seat seats[SERVER_SEATS];
};

static enum turn whose_turn(struct seat *seat)
{
	return atomic_load_explicit(&seat->turn, memory_order_acquire);
}

static void give_turn(struct seat *seat, enum turn turn)
{
	atomic_store_explicit(&seat->turn, turn, memory_order_release);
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

static struct seat *find_vacant_seat(struct server *server)
{
	for (struct seat *seat = server->seats; seat < server->seats + SERVER_SEATS; seat++)
		if (seat->fd < 0 && whose_turn(seat) == TURN_CLIENT)
			return seat;
	return NULL;
}

static void seat_client(struct seat *seat, int fd)
{
	/* So that the last answer fits, and exit need not wait for the client to read it. */
	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
	seat->fd = fd;
	seat->request = (struct request){0};
	seat->err = 0;
	atomic_store_explicit(&seat->vacant, false, memory_order_relaxed);
}

static int admit_client(struct server *server)
{
	int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct seat *seat = find_vacant_seat(server);

	if (fd < 0)
		return -errno;
	if (!admission_allows(fd)) {
		refuse(fd, -EACCES);
	} else if (!seat) {
		refuse(fd, -EBUSY);
	} else {
		seat_client(seat, fd);
	}
	return 0;
}

static void hang_up(struct server *server, struct seat *seat)
{
	close(seat->fd);
	seat->fd = -1;
	seat->received = seat->sent = 0;
	buffer_finish(&seat->outgoing);
	atomic_store_explicit(&seat->vacant, true, memory_order_relaxed);
	atomic_fetch_add_explicit(&seat->serial, 1, memory_order_relaxed);
	if (whose_turn(seat) == TURN_COLLECTOR)
		collector_wake(server->collector);
}

static void take_answer(struct server *server, struct seat *seat)
{
	struct reply reply = {
		.request = seat->request,
		.err = seat->err,
		.last = server->last_round,
		.size = seat->answer.size,
	};

	if (seat->fd >= 0) {
		buffer_append(&seat->outgoing, &reply, sizeof(reply));
		buffer_append(&seat->outgoing, seat->answer.bytes, reply.size);
	}
	buffer_finish(&seat->answer);
	give_turn(seat, TURN_CLIENT);
	if (seat->outgoing.failed)
		hang_up(server, seat);
}

/* These two return false once the connection is of no more use. */
static bool send_some(struct seat *seat)
{
	ssize_t size = send(seat->fd, seat->outgoing.bytes + seat->sent,
			    seat->outgoing.size - seat->sent, MSG_NOSIGNAL);

	if (size < 0)
		return errno == EAGAIN;
	seat->sent += size;
	if (seat->sent == seat->outgoing.size) {
		seat->sent = 0;
		buffer_finish(&seat->outgoing);
	}
	return true;
}

/* Where the next bytes of a request go, and in `room` how many are due. NULL if there is no place.
 */
static uint8_t *incoming_place(struct seat *seat, size_t *room)
{
	size_t head = sizeof(seat->incoming);

	*room = head - min_u64(seat->received, head);
	if (*room || seat->incoming.kind != REQUEST_SETTINGS)
		return (uint8_t *)&seat->incoming + seat->received;
	if (seat->received == head)
		seat->text.size = 0;
	if (seat->incoming.argument > REQUEST_TEXT_MAX ||
	    !buffer_extend_to(&seat->text, seat->incoming.argument + 1))
		return NULL;
	*room = head + seat->incoming.argument - seat->received;
	return seat->text.bytes + seat->received - head;
}

static bool receive_some(struct server *server, struct seat *seat)
{
	size_t room;
	uint8_t *place = incoming_place(seat, &room);
	ssize_t size = place ? recv(seat->fd, place, room, 0) : 0;

	if (size <= 0)
		return size < 0 && errno == EAGAIN;
	seat->received += size;
	if (!incoming_place(seat, &room))
		return false;
	if (!room) {
		seat->received = 0;
		seat->request = seat->incoming;
		give_turn(seat, TURN_COLLECTOR);
		collector_wake(server->collector);
	}
	return true;
}

/* A request is read only when the previous reply has gone, which bounds what a client costs. */
static short seat_interest(struct server *server, struct seat *seat)
{
	enum turn turn = whose_turn(seat);

	if (turn == TURN_ANSWERED)
		take_answer(server, seat);
	if (seat->outgoing.size)
		return POLLOUT;
	return turn == TURN_CLIENT ? POLLIN : 0;
}

/* Waits for something to happen, and deals with it. */
static void serve_once(struct server *server, int timeout_ms)
{
	struct pollfd fds[2 + SERVER_SEATS] = {{server->doorbell, POLLIN},
					       {server->listener, POLLIN}};
	struct seat *polled[ARRAY_SIZE(fds)];
	size_t count = 2; /* poll() refuses more entries than the host's RLIMIT_NOFILE */

	for (struct seat *seat = server->seats; seat < server->seats + SERVER_SEATS; seat++) {
		short events = seat_interest(server, seat);

		if (seat->fd >= 0) {
			polled[count] = seat;
			fds[count++] = (struct pollfd){seat->fd, events};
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
	for (size_t i = 0; i < SERVER_SEATS; i++)
		server->seats[i].fd = -1;
	server->doorbell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

	int err = server->doorbell < 0 ? -errno : pid ? listen_on_new_name(server, pid) : 0;

	if (client_fd > 0)
		seat_client(server->seats, client_fd);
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
	for (size_t i = 0; i < SERVER_SEATS && !admit_client(server); i++)
		continue;
	serve_once(server, 0);
	server->last_round = true;
	for (struct seat *seat = server->seats; seat < server->seats + SERVER_SEATS; seat++)
		if (seat->fd >= 0 && seat->request.kind != REQUEST_PERIOD &&
		    seat->request.kind != REQUEST_SETTINGS && seat->err <= 0)
			give_turn(seat, TURN_COLLECTOR);
}

/* Hangs up on those who have been sent everything. Returns whether anyone is left. */
static bool dismiss_served(struct server *server, bool everyone)
{
	bool anyone_left = false;

	for (struct seat *seat = server->seats; seat < server->seats + SERVER_SEATS; seat++) {
		if ((seat_interest(server, seat) != POLLOUT || everyone) && seat->fd >= 0)
			hang_up(server, seat);
		anyone_left |= seat->fd >= 0;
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
	for (size_t i = 0; i < SERVER_SEATS; i++)
		buffer_finish(&server->seats[i].text);
	if (server->doorbell >= 0)
		close(server->doorbell);
	free(server);
}

enum seat_state server_question(struct server *server, size_t seat, struct request *request)
{
	struct seat *asker = &server->seats[seat];

	if (whose_turn(asker) != TURN_COLLECTOR)
		return SEAT_QUIET;
	*request = asker->request;
	return atomic_load_explicit(&asker->vacant, memory_order_relaxed) ? SEAT_WITHDRAWN
									  : SEAT_ASKING;
}

const char *server_question_text(struct server *server, size_t seat)
{
	return (const char *)server->seats[seat].text.bytes;
}

unsigned server_seat_serial(struct server *server, size_t seat)
{
	return atomic_load_explicit(&server->seats[seat].serial, memory_order_relaxed);
}

void server_answer(struct server *server, size_t seat, int err, void *body, size_t size)
{
	server->seats[seat].err = err;
	server->seats[seat].answer = (struct buffer){body, size, size};
	give_turn(&server->seats[seat], TURN_ANSWERED);
	eventfd_write(server->doorbell, 1);
}
