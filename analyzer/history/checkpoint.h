/*
 * The analyzer's state as events, so that another analyzer can take over from here. A recording
 * starts with them; docs/recording.md gives their layout.
 */
#pragma once

#include "analyzer/state.h"

/* Takes the events that carry state, and ignores others. */
void checkpoint_on_event(struct analyzer *analyzer, const struct event *event);
