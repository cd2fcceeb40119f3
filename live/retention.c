#include "live/retention.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* Above these sizes on disk, eventlogs and pages are deleted. Their pictures and totals stay. */
#define ROUTINE_EVENT_BYTES (1u << 30)
#define OTHER_EVENT_BYTES (256u << 20)

/* A file that is this much newer than the one just written is from before the clock was set back.
 */
#define FUTURE_NS (60 * NS_PER_S)

struct kept_snapshot {
	struct snapshot_id id;
	uint64_t unix_ns, event_bytes;
	uint64_t severity; /* how many times its limit the offender took; 0 for an earlier run's */
};

static struct kept_snapshot *first_kept(const struct retention *retention)
{
	return BUFFER_ITEMS(&retention->snapshots, struct kept_snapshot);
}

static size_t count_kept(const struct retention *retention)
{
	return BUFFER_COUNT(&retention->snapshots, struct kept_snapshot);
}

static void remember(struct retention *retention, struct kept_snapshot kept)
{
	if (buffer_append(&retention->snapshots, &kept, sizeof(kept)))
		retention->event_bytes += kept.event_bytes;
}

static int by_age(const void *left, const void *right)
{
	const struct kept_snapshot *a = left, *b = right;

	if (a->unix_ns != b->unix_ns)
		return a->unix_ns < b->unix_ns ? -1 : 1;
	if (a->id.pid != b->id.pid)
		return a->id.pid < b->id.pid ? -1 : 1;
	return (a->id.number > b->id.number) - (a->id.number < b->id.number);
}

static bool is_running(uint32_t pid)
{
	return pid && (!kill((pid_t)pid, 0) || errno != ESRCH);
}

/*
 * Processes that exit together need no lock: each lists the folder after its own files have
 * appeared, and all put them in the same order, so all delete the same ones.
 */
static void find_earlier(struct retention *retention, const struct snapshot_series *series,
			 struct kept_snapshot newest)
{
	struct buffer ids = {0};
	struct snapshot_status status;

	snapshot_folder_list(series->folder, series->stem, true, &ids);
	for (size_t i = 0; i < BUFFER_COUNT(&ids, struct snapshot_id); i++) {
		struct snapshot_id id = BUFFER_ITEMS(&ids, struct snapshot_id)[i];

		/* A process that still runs keeps its own. */
		if (id.pid == newest.id.pid ? id.number == newest.id.number
					    : !cause_is_last(series->cause) && is_running(id.pid))
			continue;
		if (!snapshot_series_examine(series, id, &status))
			continue;
		if (status.unix_ns > newest.unix_ns + FUTURE_NS)
			status.unix_ns = 0;
		remember(retention, (struct kept_snapshot){id, status.unix_ns, status.event_bytes});
	}
	buffer_finish(&ids);
	remember(retention, newest);
	if (count_kept(retention))
		qsort(first_kept(retention), count_kept(retention), sizeof(newest), by_age);
}

/* The oldest of those with the least severity, but never the newest. NULL if there is none. */
static struct kept_snapshot *next_to_delete(const struct retention *retention, bool with_events)
{
	struct kept_snapshot *all = first_kept(retention), *found = NULL;

	for (size_t i = 0; i + 1 < count_kept(retention); i++) {
		if ((all[i].event_bytes || !with_events) &&
		    (!found || all[i].severity < found->severity))
			found = &all[i];
		if (found && !found->severity)
			break;
	}
	return found;
}

void retention_add(struct retention *retention, int folder, enum snapshot_cause cause,
		   uint64_t keep, const struct snapshot *snapshot,
		   const struct snapshot_files *files)
{
	uint64_t max_event_bytes = cause == CAUSE_ROUTINE ? ROUTINE_EVENT_BYTES : OTHER_EVENT_BYTES;
	const struct offender *offender = &snapshot->offender;
	struct kept_snapshot newest = {
		.id = {snapshot->pid, files->number},
		.unix_ns = files->unix_ns,
		.event_bytes = files->event_bytes,
		.severity = offender->limit ? offender->value / offender->limit : 0,
	};
	struct snapshot_series series = {folder, cause, files->owner};

	snapshot_make_stem(series.stem, snapshot);
	if (count_kept(retention))
		remember(retention, newest);
	else
		find_earlier(retention, &series, newest);
	for (;;) {
		bool too_many = count_kept(retention) > keep;
		struct kept_snapshot *old = too_many || retention->event_bytes > max_event_bytes
						    ? next_to_delete(retention, !too_many)
						    : NULL;

		if (!old)
			return;
		snapshot_series_remove(&series, old->id, !too_many);
		retention->event_bytes -= old->event_bytes;
		old->event_bytes = 0;
		if (too_many) {
			retention->snapshots.size -= sizeof(*old);
			memmove(old, old + 1,
				(first_kept(retention) + count_kept(retention) - old) *
					sizeof(*old));
		}
	}
}

void retention_finish(struct retention *retention)
{
	buffer_finish(&retention->snapshots);
	retention->event_bytes = 0;
}
