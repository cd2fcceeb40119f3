/*
 * The analyzer's state as events, so that another analyzer can take over from here. A recording
 * starts with them.
 */
#pragma once

#include "analyzer/state.h"

void checkpoint_on_thread(struct analyzer *analyzer, struct carried_thread_fields carried);
void checkpoint_on_span(struct analyzer *analyzer, uint16_t cap_number,
			struct carried_span_fields carried);
/* That of the latest EVENT_CARRIED_SPAN, or NULL. */
struct span *checkpoint_latest_span(struct analyzer *analyzer);

void checkpoint_on_span_more(struct analyzer *analyzer, struct carried_span_more_fields more);
void checkpoint_on_attributes(struct analyzer *analyzer, struct strview packed);
void checkpoint_on_child(struct analyzer *analyzer, uint32_t id);
void checkpoint_on_end(struct analyzer *analyzer, struct checkpoint_end_fields end);
