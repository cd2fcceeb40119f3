/* Follows threads from state to state, by the events of GHC's scheduler or the kernel's. */
#pragma once

#include "analyzer/threads/threads.h"

void scheduler_on_create(struct analyzer *analyzer, struct cap *cap, uint32_t id);
void scheduler_on_run(struct analyzer *analyzer, struct cap *cap, uint32_t id);
void scheduler_on_stop(struct analyzer *analyzer, const struct cap *cap, uint32_t id,
		       enum stop_status status);
void scheduler_on_migration(struct analyzer *analyzer, struct migrate_thread_fields move);
void scheduler_on_wakeup(struct analyzer *analyzer, const struct cap *cap, uint32_t id);

/* The thread's memory is kept until its last open span has ended. */
void scheduler_finish_thread(struct analyzer *analyzer, struct traced_thread *thread);

/* The runtime has gone, and another may use the same ids. */
void scheduler_finish_haskell(struct analyzer *analyzer);
