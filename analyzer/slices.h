/* Cuts time into slices, at the edges of every period's buckets, and shares their records out. */
#pragma once

#include "analyzer/state.h"

/* Moves the present to a later time, with every cut on the way. False if `to_ns` comes first. */
bool slices_pass(struct analyzer *analyzer, uint64_t time_ns);

/* If no time has passed yet, the events so far only set the scene: they leave the figures. */
void slices_restart(struct analyzer *analyzer);

/* Shares out the records drained so far, if they are many. */
void slices_relieve(struct analyzer *analyzer);

/* An occurrence of the `window` span. Opening it returns false if this one is skipped. */
bool slices_open_window(struct analyzer *analyzer, const struct span *span);
void slices_close_window(struct analyzer *analyzer, const struct span *span);

/* Hands over the periods that are under way. */
void slices_retune(struct analyzer *analyzer, const struct analyzer_opts *opts);
void slices_end(struct analyzer *analyzer);
/* For a log that was asked about before its first event: all that is open starts then instead. */
void slices_move_start(struct analyzer *analyzer, uint64_t time_ns);

void slices_finish(struct analyzer *analyzer);
