#include "snapshot/findings/rules.h"

#include <math.h>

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

/*
 * A group that leaks has both old threads and new ones, unlike a pool or the threads of requests.
 * Of those, it is the one whose size is nearest to the rise.
 */
static const struct thread_group_row *find_growing(const struct snapshot *snapshot,
						   enum snapshot_table table,
						   const struct trend_row *trend)
{
	const double rising_ns = trend->growth / trend->per_hour * 3600 * NS_PER_S;
	const double gain = fmax(trend->latest - trend->first, trend->growth);
	const struct thread_group_row *found = NULL;

	snapshot_for_each (struct thread_group_row, group, snapshot, table) {
		if ((double)group->count >= trend->growth / 4 &&
		    (double)group->oldest_ns >= rising_ns / 2 &&
		    (double)group->youngest_ns <= rising_ns / 2 &&
		    (!found ||
		     fabs((double)group->count - gain) < fabs((double)found->count - gain)))
			found = group;
	}
	return found;
}

void find_leaks(const struct snapshot *snapshot, struct ranking *rankings)
{
	snapshot_for_each (struct trend_row, row, snapshot, SNAPSHOT_TRENDS) {
		if (!row->is_leak || !(row->growth > 0 && row->growth < 1e18))
			continue;

		struct symptom leak = {SYMPTOM_LEAK, (uint64_t)row->growth, .trend = row};

		if (row->kind == TREND_LIVE)
			leak.band = find_rising(snapshot, SNAPSHOT_BANDS, TREND_BAND, row->pid);
		if (row->kind == TREND_THREADS) /* the exit leaves none alive */
			leak.group = find_growing(snapshot, SNAPSHOT_THREAD_GROUPS, row)
					     ?: find_growing(snapshot, SNAPSHOT_PEAK_GROUPS, row);
		if (row->kind == TREND_LIVE ||
		    (row->kind == TREND_THREADS && row->growth >= LEAK_LEAST_THREADS) ||
		    (row->kind == TREND_RESIDENT && row->growth >= LEAK_LEAST_RESIDENT &&
		     !find_rising(snapshot, SNAPSHOT_TRENDS, TREND_LIVE, row->pid)))
			symptom_offer(snapshot, rankings, leak);
	}
}
