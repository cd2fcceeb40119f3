/* Shared by session.c and commands.c. */
#pragma once

#include <stdatomic.h>

#include "live/capture.h"
#include "live/lttng_feed.h"
#include "live/record_file.h"
#include "live/session.h"
#include "live/socket/server.h"
#include "live/socket/subscriptions.h"
#include "live/suspension.h"
#include "live/thread_dumper.h"

/* A request that waits until the figures include every event from before it arrived. */
struct pending_command {
	struct client_message *message; /* NULL if the client has no such request */
	uint64_t due_ns;                /* the time that the figures must reach */
	struct period *period;          /* of a REQUEST_PERIOD that has begun */
	struct thread_dumper *dumper;   /* of a request for SCOPE_THREADS that has begun */
};

struct session {
	struct session_opts opts;
	struct collector *collector;
	/* Set by any thread with release, so that the next poll sees that thread's events. */
	atomic_uint signals;
	atomic_bool stopping;
	const char *_Atomic crash; /* how the process ended, or NULL; published by `stopping` */

	/* Used by the collector's thread. */
	struct analyzer *analyzer;
	struct settings settings; /* as they are now */
	struct capture capture;
	struct suspension suspension;
	struct server *server; /* NULL if the socket could not be opened */
	int err;               /* if not 0, tracing has stopped, and clients get this error */
	struct pending_command commands[SERVER_CLIENT_SLOTS];
	unsigned pending_signals; /* snapshots to write once the figures reach `signals_due_ns` */
	uint64_t signals_due_ns;
	struct subscriptions subscriptions;
	struct recorder recorder;
	struct record_file *record_file;
	struct lttng_feed *lttng;
	bool had_request;
};

/* The first error stops tracing, and is reported. Does nothing for 0. */
void session_note_failure(struct session *session, int err);

/* Pauses or resumes, as the settings now say. */
int session_follow_suspension(struct session *session);

/* Tells the sources what the settings and the clients now ask of them. */
void session_retune_sources(struct session *session);
