/* The thread that puts snapshots on disk, so that a slow disk holds up nobody else. */
#pragma once

#include "analyzer/snapshot.h"
#include "live/settings.h"

struct writer;

enum writer_cause {
	WRITER_ROUTINE, /* of a period or a span: only the newest `keep` stay */
	WRITER_ASKED, /* by the signal or at exit: stays, and has room when the others have none */
};

/* `settings` must outlive it. With `check_out`, a folder that can't be written is said at once. */
int writer_create(const struct settings *settings, bool check_out, say_function *say,
		  struct writer **out);

/* Writes what is still queued first. */
void writer_destroy(struct writer *writer);

/* The two below are for one thread. If there is no room, this counts a snapshot as skipped. */
bool writer_admit(struct writer *writer, enum writer_cause cause);

/* Takes the snapshot, and queues or skips it. */
void writer_submit(struct writer *writer, struct snapshot *snapshot, enum writer_cause cause);
