/*
 * A thread that needs a value which another is evaluating blocks on a black hole. It is the one
 * kind of wait for which GHC logs who holds the thread up.
 */
#pragma once

#include "analyzer/threads/waits.h"
#include "snapshot/draft.h"

/* A wait, and the thread that holds it up if that is known. */
struct hold {
	struct waker waiter, holder;
	const struct label *span, *holder_span; /* or NULL */
	uint64_t wait_ns, end_ns;
	enum wait_reason reason;
};

/* The wait of a blocked thread, up to now. It borrows the threads' names. */
struct hold hold_of(const struct analyzer *analyzer, const struct traced_thread *thread,
		    enum wait_reason reason);

/* `kept` starts zeroed, and gets names of its own. Assign a zeroed hold to release them. */
void hold_assign(struct hold *kept, const struct hold *hold);

struct held_row hold_row(struct draft *draft, const struct hold *hold, enum held_role role);

void black_holes_on_stop(struct analyzer *analyzer, struct stop_thread_fields stop);

/* The thread's wait for a black hole ends, or a snapshot is taken during it. */
void black_holes_note_wait(struct analyzer *analyzer, const struct traced_thread *thread);

enum cycle_place {
	CYCLE_NONE,
	CYCLE_INSIDE,
	CYCLE_BEHIND, /* it waits for a thread that is inside one */
};

enum cycle_place black_holes_find_cycle(const struct analyzer *analyzer,
					const struct traced_thread *thread);

/* Adds a row of SNAPSHOT_HELD for the longest wait in each span, of those in the draft's period. */
void black_holes_add_rows(struct draft *draft, struct analyzer *analyzer);
void black_holes_finish(struct analyzer *analyzer);
