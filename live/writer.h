/* The thread that writes snapshot files, so that a slow disk does not delay the collector. */
#pragma once

#include "live/replay.h"
#include "live/settings.h"
#include "live/snapshot_files.h"

struct writer;

/* A trigger's snapshot may hold only the offender. The figures then come from the events. */
struct writer_job {
	struct snapshot *snapshot;
	struct replay events; /* may have none */
	enum snapshot_cause cause;
	const char *ending; /* of a crash: as for session_stop_crashed() */
};

/*
 * All calls are for one thread, which may change `settings` between them: each job follows the
 * settings of the moment when it is submitted. With `check_out`, a folder that can't be written is
 * reported at once, by a thread that then ends. The writing thread starts with the first job, and
 * the folder is open only during a job.
 */
int writer_create(const struct settings *settings, bool check_out, say_function *say,
		  struct writer **out);

/* Writes what is still queued first. */
void writer_destroy(struct writer *writer);

/*
 * Whether the queue has room. If not, this counts a snapshot as skipped. Routine snapshots may fill
 * only part of it, and the last one always fits.
 */
bool writer_admit(struct writer *writer, enum snapshot_cause cause);

/* Takes what the job holds, and queues or skips it. */
void writer_submit(struct writer *writer, struct writer_job *job);
