/* The deadlock that a snapshot shows: the present one, or else the last that was broken. */
#pragma once

#include "analyzer/state.h"
#include "analyzer/threads/black_holes.h"
#include "snapshot/draft.h"

/* It outlives the thread and its spans. */
struct deadlock_member {
	struct hold hold;
	enum held_role role;
	const struct label *outermost; /* or NULL */
	struct instance *instance;     /* of that */
};

struct deadlock deadlock_now(struct analyzer *analyzer);
void deadlock_finish(struct analyzer *analyzer, struct deadlock *deadlock);

void deadlocks_add_rows(struct draft *draft, struct analyzer *analyzer);
void deadlocks_finish(struct analyzer *analyzer);
