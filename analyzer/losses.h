/* Counts the events that were lost, and forgets what their loss makes doubtful. */
#pragma once

#include "analyzer/state.h"

void losses_on_event(struct analyzer *analyzer, uint16_t cap_number, const struct loss *loss);

/* A capability's events are back. A span that began meanwhile may have ended there, unseen. */
void losses_on_cap_resumed(struct analyzer *analyzer, const struct event *event);
