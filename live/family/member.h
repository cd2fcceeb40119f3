/* One process of the family, as its collector sees it. Times are CLOCK_MONOTONIC. */
#pragma once

#include "base/thread.h"
#include "collector/rings/hub.h"
#include "live/session.h"

/* What the members' sessions share. */
struct family {
	struct ring_hub *hub;
	struct settings settings;
	struct lttng_module lttng;
	say_function *say;
	pid_t starter; /* the process that started us; 0 until it has joined */
	uint64_t since_ns;
	bool can_search;              /* the pids that /proc lists are ours */
	struct cds_list_head members; /* oldest first */
};

struct member {
	struct cds_list_head in_family;
	struct member_slot *slot; /* the newest: an exec brings another */
	uint32_t index;           /* of that slot */
	enum member_origin origin;
	bool first;
	pid_t pid;
	bool is_nested; /* in a pid namespace within ours */
	int pidfd;      /* -1 before Linux 5.3, and once it has gone */
	char program[sizeof(((struct member_slot *)0)->program)];
	uint64_t born_ns, check_due_ns;
	uint32_t signals_seen;
	bool has_answered; /* the offer of a GHC runtime in that slot */

	uint64_t end_ns;  /* when it began to exit, or was found to have gone; else 0 */
	uint64_t gone_ns; /* when it was found to have died, or to have left the family */
	bool was_killed;
	char crash[96]; /* how it ended, unless that was orderly */

	struct session *session; /* NULL until it is needed, and from its end on */
	struct ring_output *output;
	bool has_had_session;

	/* This thread waits for the session's last files, so that the family's thread need not. */
	struct thread closer;
	struct session *closing;
	atomic_bool closed;
};

/* For a slot that has just been published. NULL if it is of no use, or memory has run out. */
struct member *member_meet(struct family *family, uint32_t index);

/* Once member_is_done(). */
void member_destroy(struct member *member);

/* Before the rings are read: follows its slot and its process, and starts its session if it is due.
 */
void member_watch(struct family *family, struct member *member, uint64_t now_ns);

/* After they are read, so that its session's clock cannot pass an exit that came meanwhile. */
void member_watch_exit(struct member *member);

/* It no longer has the shared memory. */
void member_note_gone(struct member *member);

/* Its pidfd is readable. */
void member_note_death(struct member *member);

/* Whether it has ended, and the rings have been read that far. */
bool member_is_ready_to_end(const struct family *family, const struct member *member);
void member_end(struct family *family, struct member *member);

bool member_is_done(const struct member *member);
