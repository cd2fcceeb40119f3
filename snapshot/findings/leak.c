#include "snapshot/findings/rules.h"

#define LEAK_LEAST_THREADS 100
#define LEAK_LEAST_RESIDENT (64 << 20) /* more than buffers that fill once, ours included */

/* Of the same process; the one that has grown most, if there are several. */
static const struct trend_row *find_rising(const struct snapshot *snapshot,
					   enum snapshot_table table, enum trend_kind kind,
					   uint32_t pid)
{
	const struct trend_row *found = NULL;

	snapshot_for_each (struct trend_row, row, snapshot, table) {
		if (row->kind == kind && row->pid == pid && row->verdict == TREND_RISING &&
		    (!found || row->growth > found->growth))
			found = row;
	}
	return found;
}

void find_leaks(const struct snapshot *snapshot, struct ranking *rankings)
{
	snapshot_for_each (struct trend_row, row, snapshot, SNAPSHOT_TRENDS) {
		if (row->verdict != TREND_RISING || !(row->growth > 0 && row->growth < 1e18))
			continue;

		struct symptom leak = {SYMPTOM_LEAK, (uint64_t)row->growth, .trend = row};

		if (row->kind == TREND_LIVE)
			leak.band = find_rising(snapshot, SNAPSHOT_BANDS, TREND_BAND, row->pid);
		if (row->kind == TREND_LIVE ||
		    (row->kind == TREND_THREADS && row->growth >= LEAK_LEAST_THREADS) ||
		    (row->kind == TREND_RESIDENT && row->growth >= LEAK_LEAST_RESIDENT &&
		     !find_rising(snapshot, SNAPSHOT_TRENDS, TREND_LIVE, row->pid)))
			symptom_offer(snapshot, rankings, leak);
	}
}
