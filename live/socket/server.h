/*
 * A traced process's socket, and the thread that serves it. That thread only moves bytes: the
 * collector's thread, which makes every call below, gives the answers.
 */
#pragma once

#include "collector/collector.h"
#include "live/socket/protocol.h"

#define SERVER_CLIENT_SLOTS 32

struct server;

/*
 * Listens under a name that says it serves process `pid`, unless that is 0, and slots `client_fd`
 * if that is above 0. Wakes `collector` whenever there is a new question, or one is withdrawn.
 */
int server_create(struct collector *collector, pid_t pid, int client_fd, struct server **out);

/* Sends the answers that are still on their way, for a bounded time, and hangs up. */
void server_destroy(struct server *server);

enum client_slot_state {
	CLIENT_SLOT_QUIET,
	CLIENT_SLOT_ASKING,
	CLIENT_SLOT_WITHDRAWN, /* its client left while asking; it still needs server_answer() */
};

/* Whether the client in a slot waits for an answer, and if so to what. */
enum client_slot_state server_question(struct server *server, size_t slot, struct request *request);

/* What came with a REQUEST_SETTINGS, until it is answered. A NUL follows it. */
const char *server_question_text(struct server *server, size_t slot);

/* Takes the body, which is from malloc() or NULL. */
void server_answer(struct server *server, size_t slot, int err, void *body, size_t size);

/* Changes whenever the client in a slot leaves. */
unsigned server_client_slot_serial(struct server *server, size_t slot);

/* Stops the thread. Each client that was not asking now repeats its latest question. */
void server_last_call(struct server *server);
