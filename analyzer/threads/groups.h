/*
 * The threads that are alive, grouped by label, state and the span that forked them. Past the limit
 * on threads, the largest groups are only counted.
 */
#pragma once

#include "analyzer/state.h"
#include "snapshot/draft.h"

/* Lists idle threads that the analyzer can let go of, and from now on counts them as forgotten. */
void groups_choose_forgotten(struct analyzer *analyzer, struct buffer *threads);

/* A thread that was forgotten has been seen again. */
void groups_recall(struct analyzer *analyzer, struct traced_thread *thread);

/* So many threads are alive. If they are more than before, their groups are kept past the exit. */
void groups_note_count(struct analyzer *analyzer, size_t count);

void groups_add_rows(struct draft *draft, const struct analyzer *analyzer);

/*
 * Groups that are split by stack. The second adds a Haskell thread, unless it was forgotten and its
 * id fits several groups. A stack's text is the indices of the draft's functions. It returns false
 * when memory runs out.
 */
struct names groups_for_stacks(void);
bool groups_join_stack(struct names *groups, const struct analyzer *analyzer, uint32_t id,
		       const struct name *stack);
void groups_add_stack_rows(struct draft *draft, const struct analyzer *analyzer,
			   struct names *groups);

/* Drops the counts of forgotten threads. No thread that was recalled may be alive. */
void groups_finish(struct analyzer *analyzer);
