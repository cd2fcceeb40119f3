/* Takes snapshots on a thread of its own, so that a slow target never delays the keyboard. */
#pragma once

#include "base/thread.h"
#include "cli/target/merged.h"

/* Only the thread uses the target. Requests and answers cross a socket pair, for poll(). */
struct feed {
	struct target *target;
	struct thread thread;
	int fd; /* readable when there is an answer */
	int thread_fd;
};

struct feed_answer {
	enum snapshot_scope scope;
	int err;
	struct snapshot *snapshot;
	struct buffer shares;
	struct buffer events; /* with SCOPE_HISTORY, an eventlog; may be empty */
};

/* For each answer that feed_take() gave. */
void feed_answer_finish(struct feed_answer *answer);

/* Both return 0 or a negative errno. Each request gets one answer, in order. */
int feed_init(struct feed *feed, struct target *target);
int feed_ask(struct feed *feed, enum snapshot_scope scope);

/* Never waits. */
bool feed_take(struct feed *feed, struct feed_answer *answer);

void feed_finish(struct feed *feed);
