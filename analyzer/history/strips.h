/* Fills a snapshot's strips and recent figures from a period's buckets. */
#pragma once

#include "analyzer/history/period.h"
#include "snapshot/draft.h"
#include "snapshot/tally.h"

/* Sets the draft's buckets to the period's latest, about `limit` at most. Returns the first. */
size_t strips_lay_out(struct draft *draft, const struct period *period, size_t limit);

/* Each row of the tally holds its `place` in the draft's table, plus 1; or 0 if it was folded. */
void strips_fill(struct draft *draft, const struct tally *tally, const struct period *period,
		 size_t first);
