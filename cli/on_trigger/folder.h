/*
 * Finds a process's new snapshots by listing its folder. Unlike its socket, the folder is still
 * there when the last snapshot is written, and the process has no file's name to tell us.
 */
#pragma once

#include "base/map.h"
#include "cli/on_trigger/runner.h"
#include "live/socket/identity.h"

/* The pictures that have been dealt with. One is forgotten once no listing has shown it for long.
 */
struct seen_pictures {
	struct map recent, older;
	uint64_t aged_ns;
};

void seen_pictures_age(struct seen_pictures *seen);
void seen_pictures_finish(struct seen_pictures *seen);

struct watched_folder {
	char path[PATH_MAX];      /* absolute, as the process sees it; empty until it is known */
	int fd;                   /* -1 until it has been opened */
	pid_t pid;                /* the process; 0 for all that descend from us */
	struct identity identity; /* of that process */
	bool shares_our_root;
	uint64_t since_unix_ns; /* older snapshots are not ours to post */
	int said_err;
};

/* Gives the runner each new snapshot of a trigger. With `last`, it does not wait for a page. */
void watched_folder_scan(struct watched_folder *folder, bool last, struct seen_pictures *seen,
			 struct runner *runner);

/* Whether the process sees the same files as we do. */
bool process_shares_our_root(pid_t pid);
