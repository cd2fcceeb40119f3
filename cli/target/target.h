/* Something that gives snapshots. Each kind has a file, and a line in target_open(). */
#pragma once

#include <errno.h>
#include <sys/types.h>

#include "cli/input/range.h"

#define TARGET_HELP                                                                                \
	"TARGET is a running process: a pid, name:PROG for the traced program of that name, or "   \
	"unit:NAME for a systemd unit. It can also be a saved log: an eventlog, a Chrome trace, "  \
	"a folder of Chrome traces, or - for stdin. unix:PATH and tcp:HOST:PORT name a socket "    \
	"that serves an eventlog.\n"

#define FOR_HELP "watch a running process for TIME from now, and use only that period"

/* Long enough for a busy machine, and short enough to wait out at a prompt. */
#define TARGET_TIMEOUT_MS 10000

/* The error has been reported already. */
#define TARGET_COMPLAINED (-ECANCELED)

/* Its processes have ended, but others may take their place: try again. */
#define TARGET_AWAITED (-EINPROGRESS)

/* Embedded in each kind's own struct. */
struct target {
	const struct target_kind *kind;
	const char *name;               /* for people; escape it */
	pid_t pid;                      /* 0 unless it is a process on this machine */
	const struct input *input;      /* NULL unless it is a saved log */
	struct range range;             /* of a saved log */
	bool by_detail;                 /* of a saved log: as in analyzer_opts */
	struct build_question question; /* of a saved log: as in struct input */
	bool samples_in_period; /* a process samples stacks in a period, whatever its settings */
	struct client *client;  /* of the one session behind it; NULL if there is none just now */
};

/* Functions that can fail return a negative errno and print nothing: `explain` does that. */
struct target_kind {
	bool live; /* its figures change; otherwise it gives one snapshot of everything */
	/* -ESRCH: it has ended. After -EAGAIN (stopped), -ETIMEDOUT or -ENOTCONN, try again. */
	int (*snapshot)(struct target *target, enum snapshot_scope scope, int timeout_ms,
			struct snapshot **out);
	/* Live kinds only: waits, and gives the figures of the coming period. */
	int (*period)(struct target *target, uint64_t length_ns, struct snapshot **out);
	/* Reports an error of those two, with its cause and remedy. Returns the exit status. */
	int (*explain)(const struct target *target, int err);
	void (*destroy)(struct target *target);
};

/* Each returns an exit status, and has complained unless that is 0. `text` must outlive it. */
int target_open(const char *text, struct target **out);
int target_open_log(const char *path, struct target **out);

/* Opens all operands as one target. `children_option` is the index of CHILDREN_OPTION. */
int target_open_operands(const struct invocation *invocation, int children_option,
			 struct target **out);

/* Whether a TARGET names a file or stdin. */
bool target_is_path(const char *text);

/* For a process that may not be ready yet: silent, with the errors of client_create(). */
int target_try_pid(pid_t pid, struct target **out);

/* The same, but it also attaches to a process that only writes an eventlog. That may complain. */
int target_reach_pid(pid_t pid, struct target **out);

/* As target_open(), for a process of which attach_is_possible(). */
int target_open_attached(pid_t pid, struct target **out);

/* Complains of an error of target_try_pid() or target_reach_pid(). Returns the exit status. */
int target_explain_pid(pid_t pid, int err);

void target_destroy(struct target *target);

/* Limits a saved log to what RANGE_OPTIONS say. As target_open(). */
int target_read_range(struct target *target, const struct invocation *invocation, int first_option);

/* Takes a snapshot, or a live target's coming period if `length_ns` is not 0. As target_open(). */
int target_measure(struct target *target, enum snapshot_scope scope, uint64_t length_ns,
		   struct snapshot **out);
