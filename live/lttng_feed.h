/* Observes the analyzer, and passes spans, pauses and marks on to the LTTng module. */
#pragma once

#include "analyzer/observer.h"
#include "live/session.h"

struct lttng_feed;

/* NULL unless the options ask for it. A failure is logged. */
struct lttng_feed *lttng_feed_create(const struct session_opts *opts);

/* These accept NULL. */
struct observer lttng_feed_observer(struct lttng_feed *feed);

/* Sends what the pipe has room for. Returns whether more is waiting. */
bool lttng_feed_flush(struct lttng_feed *feed);

/* Waits a moment for the module to emit the rest. */
void lttng_feed_end(struct lttng_feed *feed);

/* Destroy the analyzer first. */
void lttng_feed_destroy(struct lttng_feed *feed);
