/* The command's side of a traced process's socket. */
#pragma once

#include <sys/types.h>

#include "analyzer/analyzer.h"
#include "live/socket/protocol.h"

struct client;

/* The pids of the traced processes that the caller may watch, rising. free() the array. */
int client_list(pid_t **pids, size_t *count);

/*
 * Returns -ESRCH if there is no such process, -ENOENT if it is not traced, -EACCES if it is
 * another user's, and -EPROTO if its library does not speak our version.
 */
int client_create(pid_t pid, struct client **out);

/* The same on a socket that is connected already, which it takes. */
int client_adopt(int fd, struct client **out);
void client_destroy(struct client *client);

/*
 * Figures that take in every event up to the call. Returns -ESRCH once the process has gone, and
 * -ETIMEDOUT if it does not answer, as when it is stopped; a later call may then succeed.
 * -EBUSY means that it has too many clients. If the process exits in order, the next call with
 * the same scope still gives its final figures. A negative timeout waits for ever.
 */
int client_snapshot(struct client *client, enum snapshot_scope scope, int timeout_ms,
		    struct snapshot **out);

/* Waits, and gives the figures of the coming period: or of less, if the process exits in order. */
int client_period(struct client *client, uint64_t length_ns, bool sampled, struct snapshot **out);

/*
 * See REQUEST_SETTINGS. A NUL follows the answer. -ENOTSUP means that the session is the caller's
 * own. After -ETIMEDOUT the client is of no more use.
 */
int client_settings(struct client *client, const struct buffer *words, int timeout_ms,
		    struct buffer *answer);

/*
 * The next bytes of a recording, for one of the requests for events. Returns 1 if more follow and 0
 * with the last. After -ETIMEDOUT, call again.
 */
int client_events(struct client *client, struct request request, struct buffer *bytes);

/* As in the latest reply. */
uint64_t client_origin_ns(const struct client *client);
