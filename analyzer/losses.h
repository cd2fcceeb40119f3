/* Counts the events that were lost, and forgets what their loss makes doubtful. */
#pragma once

#include "analyzer/state.h"

void losses_on_event(struct analyzer *analyzer, uint16_t cap_number, struct lost_fields loss);

/* At the first event of a capability that lost some: spans may have ended there in the gap. */
void losses_on_cap_resumed(struct analyzer *analyzer, const struct event *event);
