/* Cuts time into intervals, at the edges of every period's buckets, and shares their deltas out. */
#pragma once

#include "analyzer/state.h"

/* Moves the present to a later time, with every cut on the way. False if `to_ns` comes first. */
bool intervals_pass(struct analyzer *analyzer, uint64_t time_ns);

/* If no time has passed yet, the events so far only set the scene: they leave the figures. */
void intervals_restart(struct analyzer *analyzer);

/* Shares out the deltas drained so far, if they are many. */
void intervals_relieve(struct analyzer *analyzer);

/* An occurrence of the `window` span. Opening it returns false if this one is skipped. */
bool intervals_open_window(struct analyzer *analyzer, const struct span *span);
void intervals_close_window(struct analyzer *analyzer, const struct span *span);

/* Hands over the periods that are under way. */
void intervals_retune(struct analyzer *analyzer, const struct analyzer_opts *opts);
void intervals_end(struct analyzer *analyzer);
/* For a log that was asked about before its first event: all that is open starts then instead. */
void intervals_move_start(struct analyzer *analyzer, uint64_t time_ns);

void intervals_finish(struct analyzer *analyzer);
