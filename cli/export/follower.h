/* A thread that reads one target's events, and exports its traces. */
#pragma once

#include "base/bell.h"
#include "base/thread.h"
#include "cli/export/traces.h"
#include "cli/target/group.h"

struct follower {
	/* Set before follower_start(). */
	struct group_member *member;
	struct traces_opts opts; /* only the rules, the settings and the sender */
	const atomic_bool *stop;
	struct bell *on_end;

	struct thread thread;
	atomic_bool has_ended;
	int status; /* then: an exit status, already complained of */
};

/* Returns an exit status. After success, join `thread`. */
int follower_start(struct follower *follower);
