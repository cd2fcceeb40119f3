/* The thread that puts snapshots on disk, so that a slow disk holds up nobody else. */
#pragma once

#include "live/replay.h"
#include "live/settings.h"

struct writer;

enum writer_cause {
	WRITER_ROUTINE, /* of a period or a span: only the newest `keep` stay */
	WRITER_ASKED, /* by the signal or at exit: stays, and has room when the others have none */
	WRITER_TRIGGERED, /* has the same room; only `keep` stay, the mildest going first */
};

/* For a trigger, the snapshot may be a mere offence: the figures then come from the events. */
struct writer_job {
	struct snapshot *snapshot;
	struct replay events; /* may have none */
	enum writer_cause cause;
};

/* With `check_out`, a folder that can't be written is said at once. */
int writer_create(const struct settings *settings, bool check_out, say_function *say,
		  struct writer **out);

/* Writes what is still queued first. */
void writer_destroy(struct writer *writer);

/* Takes `out`, `keep` and `html` anew. */
void writer_retune(struct writer *writer, const struct settings *settings);

/* The two below are for one thread. If there is no room, this counts a snapshot as skipped. */
bool writer_admit(struct writer *writer, enum writer_cause cause);

/* Takes what the job holds, and queues or skips it. */
void writer_submit(struct writer *writer, struct writer_job *job);
