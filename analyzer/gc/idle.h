/* The major collections that a threaded runtime starts because the program has nothing to do. */
#pragma once

#include "analyzer/state.h"

/* Counts the collection that `leader` has just finished, if it is one of them. */
void gc_count_if_idle(struct analyzer *analyzer, const struct cap *leader);
