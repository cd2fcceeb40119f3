/* A snapshot's files, written by the command. */
#pragma once

#include "live/snapshot_files.h"

struct snapshot_paths {
	char svg[PATH_MAX + NAME_MAX + 1], text[PATH_MAX + NAME_MAX + 1];
};

/* A NULL `folder` is the current one. Returns 0 or a negative errno. */
int save_snapshot(const char *folder, const struct snapshot *snapshot, struct snapshot_paths *out);
