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

/* Drops the counts of forgotten threads. No thread that was recalled may be alive. */
void groups_finish(struct analyzer *analyzer);
