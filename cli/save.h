/* A snapshot's files, written by the command. */
#pragma once

#include "cli/target/target.h"
#include "live/snapshot_files.h"

struct snapshot_paths {
	struct snapshot_files files;
	char page[PATH_MAX + NAME_MAX + 1]; /* the path for save_page() */
	char svg[PATH_MAX + NAME_MAX + 1], text[PATH_MAX + NAME_MAX + 1];
	char events[PATH_MAX + NAME_MAX + 1]; /* empty if there is no eventlog */
};

/* Fetches the target's flight recorder as an eventlog. Empty if it has no recorder. */
int save_fetch_events(struct target *target, struct buffer *events);

/* A NULL `folder` is the current one. It may empty `events`. Returns 0 or a negative errno. */
int save_snapshot(const char *folder, const struct snapshot *snapshot, struct buffer *events,
		  struct snapshot_paths *out);

/* Writes an HTML page beside the files of save_snapshot(). */
int save_page(const char *folder, struct page *page, struct snapshot_paths *paths);
