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

/* A client's question, or the signal's, from when the collector first sees it. */
struct pending_command {
	bool open;
	struct request request;
	uint64_t due_ns; /* the time that the figures must reach */
	struct period *period;
};

struct session {
	struct session_opts opts;
	struct collector *collector;
	/* Set by any thread with release, so that the poll that follows sees its events. */
	atomic_uint signals;
	atomic_bool stopping;

	/* The collector's thread's. */
	struct analyzer *analyzer;
	struct settings settings; /* as they stand now */
	struct capture capture;
	struct suspension suspension;
	struct server *server; /* NULL if there could be no socket */
	int err;               /* not 0: the figures are wrong, and we only tell clients so */
	struct pending_command questions[SERVER_CLIENT_SLOTS], signal;
	struct subscriptions subscriptions;
	struct recorder recorder;
	struct record_file *record_file;
	struct lttng_feed *lttng;
	unsigned signals_seen;
	bool asked; /* a client has had a question */
};

/* The first error stops tracing, and is told. Does nothing for 0. */
void session_note_failure(struct session *session, int err);

/* Pauses or resumes, as the settings now say. */
int session_follow_suspension(struct session *session);
