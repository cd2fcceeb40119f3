/* Cuts time into intervals, at the edges of every period's buckets, and at the ends of windows. */
#pragma once

#include "analyzer/state.h"

/* Moves the present to a later time, with every cut on the way. False if `to_ns` comes first. */
bool intervals_pass(struct analyzer *analyzer, uint64_t time_ns);

/* Ends the interval now. */
void intervals_cut(struct analyzer *analyzer);

/* If no time has passed yet, takes the events so far out of the figures. */
void intervals_restart(struct analyzer *analyzer);

/* An occurrence of the `window` span. Opening it returns false if this one is skipped. */
bool intervals_open_window(struct analyzer *analyzer, const struct span *span);
void intervals_close_window(struct analyzer *analyzer, const struct span *span);

void intervals_retune(struct analyzer *analyzer, const struct analyzer_opts *opts);

/* Hands over the snapshots of the periods that are under way. */
void intervals_end(struct analyzer *analyzer);

/* If periods were opened before the first event of a log, moves their start to that event. */
void intervals_move_start(struct analyzer *analyzer, uint64_t time_ns);

void intervals_finish(struct analyzer *analyzer);
