/* The library's life in its host: it does nothing until it is handed something to trace. */
#pragma once

#include "base/macros.h"
#include "collector/source.h"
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

/* Makes the collector poll soon. Never blocks, and is safe in a signal handler. */
void guest_wake(void);

/* One line on the host's stderr, after "evtap: ". From any thread; leaves errno alone. */
void guest_say(const char *format, ...) PRINTF_LIKE(1, 2);
