/* A snapshot on disk: PROG.PID.K.timed.svg and PROG.PID.K.totals.txt. */
#pragma once

#include <limits.h>

#include "analyzer/snapshot.h"

/* Names within the folder. */
struct snapshot_files {
	uint64_t number; /* K */
	char svg[NAME_MAX + 1], text[NAME_MAX + 1];
};

/*
 * Opens a folder for the functions below, and makes it if its parent exists. Returns a descriptor
 * to close(), or a negative errno.
 */
int snapshot_folder_open(const char *path);

/*
 * Writes both files or neither, whole, for their owner alone, and never over another file or
 * through a link. K follows the highest one there, and is at least `least_number`.
 */
int snapshot_files_write(int folder, const struct snapshot *snapshot, uint64_t least_number,
			 struct snapshot_files *out);

/* Removes the pair `number` of the process that `snapshot` is of. */
void snapshot_files_remove(int folder, const struct snapshot *snapshot, uint64_t number);
