/* The ticks of GHC's time profile (+RTS -p), as stack samples whose functions are cost centres. */
#pragma once

#include "analyzer/state.h"

void time_profile_on_begin(struct analyzer *analyzer, uint64_t tick_ns);
void time_profile_on_sample(struct analyzer *analyzer, struct time_sample_fields sample);
void time_profile_on_total(struct analyzer *analyzer, struct time_total_fields total);

void time_profile_write_checkpoint(const struct analyzer *analyzer, struct buffer *events);
