/* The deadlock that a snapshot shows: the present one, or else the last that was broken. */
#pragma once

#include "analyzer/state.h"
#include "snapshot/draft.h"

/* A blocked thread is about to run, with no wake-up: for an exception, or because of the exit. */
void deadlocks_on_kill(struct analyzer *analyzer, const struct traced_thread *thread);

void deadlocks_add_rows(struct draft *draft, struct analyzer *analyzer);
void deadlocks_finish(struct analyzer *analyzer);
