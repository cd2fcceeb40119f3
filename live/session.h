/* The live tracing of one process: its sources, the analyzer, the socket and the snapshot files. */
#pragma once

#include <poll.h>

#include "collector/collector.h"
#include "live/lttng_module.h"
#include "live/settings.h"

struct session;

/* The pointers must outlive the session, which changes only its own copy of the settings. */
struct session_opts {
	const struct settings *settings;
	const char *program;
	uint32_t pid;
	uint64_t origin_ns;    /* clock_now_ns() at the trace's time 0 */
	bool foreign_clock;    /* as for collector_create() */
	bool ends_with_source; /* it stops by itself once a source is exhausted or has failed */
	bool stepped;          /* its owner calls session_step() and session_serve(), in place of
				  session_run() */
	bool unlisted;         /* it opens no socket for others to find */
	int client_fd;  /* if above 0, a connected socket of a first client; the session takes it */
	bool check_out; /* say at once if snapshots can't be written */
	bool snapshot_at_end;
	const struct lttng_module *lttng; /* or NULL */
	say_function *say;                /* called on any of the session's threads */
};

/* Only allocates. Sources go to session_collector(), at any time. */
int session_create(const struct session_opts *opts, struct session **out);
void session_destroy(struct session *session);

struct collector *session_collector(struct session *session);

/*
 * These two run on what becomes the collector's thread. The first opens the socket, and returns 0
 * or a negative errno. The second returns after session_stop(), once the last figures are written
 * and sent, and the session's other threads have ended.
 */
int session_start(struct session *session);
void session_run(struct session *session);

/* For a thread that runs several `stepped` sessions. A step returns when clock_now_ns() needs
 * another. */
uint64_t session_step(struct session *session);

/* Appends the struct pollfd that the socket waits for. The second takes those, and counts them. */
void session_list_fds(struct session *session, struct buffer *fds);
size_t session_serve(struct session *session, const struct pollfd *fds);

/* Takes the last figures. session_destroy() then waits for them to be written, on any thread. */
void session_finish(struct session *session);

/* The flight recorder gets only this part of the memory that the settings give it. */
void session_divide_flight(struct session *session, size_t divisor);

/* Takes back `snapshot_at_end`. */
void session_skip_last_snapshot(struct session *session);

const struct settings *session_settings(const struct session *session);

/* These two are safe on any thread and in a signal handler, and don't wait. */
void session_ask_snapshot(struct session *session);
void session_stop(struct session *session);

/*
 * session_stop() for a process that crashed or was killed. It gets a last snapshot with an
 * eventlog, even without `snapshot_at_end`. `ending` follows the program's name in a notice, as in
 * "was killed by SIGSEGV", and must outlive the session.
 */
void session_stop_crashed(struct session *session, const char *ending);
