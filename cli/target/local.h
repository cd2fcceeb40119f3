/* A target whose session runs in this command, on a source that the command has set up itself. */
#pragma once

#include "cli/target/target.h"
#include "collector/attach/tap.h"
#include "live/session.h"

/* The command will ask for no events, so the sessions that it opens keep no flight recorder. */
void target_plan_figures_only(void);

/*
 * Takes the source, even on failure, and copies `name` and the options' `program` and `settings`.
 * It sets `say`, `client_fd` and `ends_with_source` itself. Without `settings` it uses the defaults
 * and ignores the environment: nothing is written, and no other command can find the session.
 * Returns an exit status, and has complained unless it is 0.
 */
int target_open_local(const char *name, struct session_opts opts, struct source *source,
		      struct target **out);

/* The same, with a tap as the source. It sets `pid` and `origin_ns` too. */
int target_open_tap(struct tap_opts tap, struct session_opts opts, struct target **out);

bool target_is_local(const struct target *target);

/* For session_ask_snapshot() and session_stop(). Destroying the target stops it and waits. */
struct session *target_local_session(struct target *target);

/* complain(), with the type of a say_function. */
void target_local_say(const char *format, ...) PRINTF_LIKE(1, 2);
