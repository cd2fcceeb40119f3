/* Runs the user's program on snapshots, a few at a time. No call waits for the program. */
#pragma once

#include "live/snapshot_folder.h"

#define RUNNER_AT_ONCE 4
#define RUNNER_WAITING 64

/* A trigger's snapshot whose files are complete. */
struct found_snapshot {
	struct snapshot_series series;
	struct snapshot_id id;
	bool in_place;       /* only our user can change it; otherwise it is copied */
	char path[PATH_MAX]; /* of the folder, as the traced process sees it */
};

struct runner;

/* NULL if memory runs out. `program` must outlive it. */
struct runner *runner_create(const char *program);

/* Kills the programs that still run, and says which snapshots were left waiting. */
void runner_destroy(struct runner *runner);

/* Queues a copy of `snapshot`, or says that it is skipped. */
void runner_add(struct runner *runner, const struct found_snapshot *snapshot);

/* Collects the programs that have ended, and starts others. Returns whether any work is left. */
bool runner_step(struct runner *runner);
