#include "snapshot/findings/rules.h"

#include <math.h>

#define LEAK_LEAST_RESIDENT (64 << 20) /* more than buffers that fill once, ours included */
#define THREAD_BYTES 4096              /* a Haskell thread, its first stack and a little data */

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

static bool is_thread_leak(const struct trend_row *row)
{
	return row && row->kind == TREND_THREADS && row->is_leak &&
	       row->growth >= LEAK_LEAST_THREADS;
}

/* Whether the heap grows only by the threads that leak. */
static bool is_of_threads(const struct snapshot *snapshot, const struct trend_row *live)
{
	const struct trend_row *threads =
		find_rising(snapshot, SNAPSHOT_TRENDS, TREND_THREADS, live->pid);

	return is_thread_leak(threads) && live->per_hour <= threads->per_hour * THREAD_BYTES;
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
		if ((row->kind == TREND_LIVE && !is_of_threads(snapshot, row)) ||
		    is_thread_leak(row) ||
		    (row->kind == TREND_RESIDENT && row->growth >= LEAK_LEAST_RESIDENT &&
		     !find_rising(snapshot, SNAPSHOT_TRENDS, TREND_LIVE, row->pid)))
			symptom_offer(snapshot, rankings, leak);
	}
}
