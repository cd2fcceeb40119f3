/* A target whose session runs in this command, on a source that the command has set up itself. */
#pragma once

#include "cli/target/target.h"
#include "live/session.h"

struct local_opts {
	const char *name; /* for people; it must outlive the target */

	/*
	 * `say`, `client_fd` and `ends_with_source` are filled in. With no `settings`, the defaults
	 * apply and the environment's do not: nothing is written, and no other command can find it.
	 */
	struct session_opts session;
};

/* The command will ask for no events, so the sessions that it opens keep no flight recorder. */
void target_plan_figures_only(void);

/* Takes the source, even on failure. Returns an exit status, and has complained unless it is 0. */
int target_open_local(const struct local_opts *opts, struct source *source, struct target **out);

/* For session_ask_snapshot() and session_stop(). Destroying the target stops it and waits. */
struct session *target_local_session(struct target *target);

/* Complains; for a source or settings that take a say_function. */
void target_local_say(const char *format, ...) PRINTF_LIKE(1, 2);
