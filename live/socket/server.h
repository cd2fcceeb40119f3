/*
 * A traced process's socket, and the thread that serves it. That thread only moves bytes. The
 * collector's thread makes every call below, and gives the answers.
 */
#pragma once

#include <poll.h>

#include "collector/collector.h"
#include "live/socket/protocol.h"

#define SERVER_CLIENT_SLOTS 32

struct server;

/* A client's request, or the news that it has hung up. Each goes back with server_answer(). */
struct client_message {
	struct cds_lfs_node link;
	size_t slot;         /* identifies the client, which has one request at a time */
	bool hung_up;        /* if so, answer the client's open request before this message */
	bool is_owner;       /* see enum admission */
	uint64_t counted_ns; /* the end of the last SCOPE_COUNTS or SCOPE_METRICS that it had */
	struct request request;
	struct buffer text; /* what came with a REQUEST_SETTINGS, followed by a NUL */
	int err;
	struct buffer answer;
};

/*
 * Listens under a name that says it serves process `pid`, unless that is 0. If `client_fd` is above
 * 0, it is a first client. Wakes `collector` whenever there is a message.
 */
int server_create(struct collector *collector, pid_t pid, int client_fd, bool has_thread,
		  struct server **out);

/* Without a thread, the collector's does that work: it polls these, and passes them to the second.
 */
#define SERVER_FDS (2 + SERVER_CLIENT_SLOTS)
size_t server_list_fds(struct server *server, struct pollfd fds[SERVER_FDS]);
size_t server_serve(struct server *server, const struct pollfd *fds);

/* Sends the answers that are still on their way, for a bounded time, and hangs up. */
void server_destroy(struct server *server);

/* The oldest message, or NULL. */
struct client_message *server_receive(struct server *server);

/* Takes the message back, and the body, which is from malloc() or NULL. */
void server_answer(struct server *server, struct client_message *message, int err, void *body,
		   size_t size);

/* Stops the thread, and repeats each client's latest request so that it gets a final answer. */
void server_begin_closing(struct server *server);
