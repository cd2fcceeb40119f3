/* Makes snapshots that end now, where the analyzer has just ended an interval. */
#pragma once

#include "analyzer/state.h"

int snapshot_of_period(struct analyzer *analyzer, const struct period *period,
		       struct strview subject, struct snapshot **out);

/*
 * With the latest buckets of `history`, unless that is NULL. Slow instances that ended before
 * `since_ns` are left out.
 */
int snapshot_of_totals(struct analyzer *analyzer, const struct period *history, uint64_t since_ns,
		       struct snapshot **out);
