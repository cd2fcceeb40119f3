/* Counts the events that were lost, and forgets what their loss makes doubtful. */
#pragma once

#include "analyzer/state.h"

/* Takes a whole EVENT_LOST. */
void losses_on_event(struct analyzer *analyzer, struct cap *cap, const struct event *event);

/* A capability's events are back. A span that began meanwhile may have ended there, unseen. */
void losses_end_darkness(struct analyzer *analyzer, const struct event *event);
