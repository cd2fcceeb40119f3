/*
 * A private copy of a snapshot. Whoever can write in the snapshot's folder could swap a file for a
 * link after we have checked it, and a container's folder may have no path outside it.
 */
#pragma once

#include "live/snapshot_folder.h"

struct snapshot_copy {
	char path[PATH_MAX]; /* of its folder, absolute; empty if there is none */
};

/* -EBADMSG if a file is a link, is not the series' owner's, or is not a trigger's picture. */
int snapshot_copy_make(struct snapshot_copy *copy, const struct snapshot_series *series,
		       struct snapshot_id id);

/* Also after a failure. It takes with it whatever the user's program has left in the folder. */
void snapshot_copy_remove(struct snapshot_copy *copy);
