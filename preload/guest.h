/* The library's life in its host: it does nothing until it is handed something to trace. */
#pragma once

#include "base/macros.h"
#include "collector/source.h"
#include "live/lttng_module.h"
#include "live/settings.h"

/*
 * Hands the collector a source, which it then owns. The first call starts our threads, the socket
 * and the signal handler. It may come before this library's constructor has run, and from the
 * child handler of a fork. Returns 0, or a negative errno once it has said why.
 *
 * The collector's thread has a table of descriptors of its own, so none passes between it and the
 * host's threads. It must not open a FILE on one: the host's exit() would flush it into its own.
 */
int guest_add_source(struct source *source);

/*
 * Whether this process takes its Haskell events from the socket in EVTAP_EVENTLOG; if so, that
 * starts. `clock_zero_ns` is where its runtime will keep the start of its clock, or NULL.
 */
bool guest_follow_eventlog(const uint64_t *clock_zero_ns);

/*
 * A forked child starts with no threads and no sources: the parent's are forgotten, not
 * destroyed. `restart` then runs in each child, and may add a source again. Only one is kept.
 */
void guest_on_fork(void (*restart)(void));

/* As they were when the library was loaded. */
const struct settings *guest_settings(void);
const char *guest_program(void);
const char *guest_library_path(void);
const struct lttng_module *guest_lttng_module(void);

/* Time 0 of this process's trace. */
uint64_t guest_start_ns(void);

/* If not, it has said why. */
bool guest_may_trace(void);

/* Whether a collector's thread runs inside this process. */
bool guest_has_session(void);

/* Changes the snapshot signal's handler, but only from `expected`: any other is the host's. */
void guest_swap_handler(void (*expected)(int), void (*handler)(int));

/* Makes the collector poll soon. Never blocks, and is safe in a signal handler. */
void guest_wake(void);

/* One line on the host's stderr, after "evtap: ". From any thread; leaves errno alone. */
void guest_say(const char *format, ...) PRINTF_LIKE(1, 2);
