/* Deletes old snapshots, so that those of one cause fill neither a folder nor its disk. */
#pragma once

#include "live/snapshot_folder.h"

/* One program's snapshots of one cause, in one folder. It starts zeroed. */
struct retention {
	struct buffer snapshots; /* oldest first */
	uint64_t event_bytes;
};

/*
 * Notes the files that were just written, and deletes earlier ones that pass the limits. The first
 * call also takes in what earlier runs of the program have left.
 */
void retention_add(struct retention *retention, int folder, enum snapshot_cause cause,
		   uint64_t keep, const struct snapshot *snapshot,
		   const struct snapshot_files *files);

/* Forgets the files. It can then be used for another folder. */
void retention_finish(struct retention *retention);
