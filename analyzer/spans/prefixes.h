/*
 * Which prefixes start and stop text spans. The first of these that gives one wins: the command's
 * choice, an EVENT_SPAN_PREFIXES, the analyzer's options, and the default.
 */
#pragma once

#include "analyzer/state.h"

/* Returns 0 or -ENOMEM. */
int prefixes_init(struct analyzer *analyzer);

void prefixes_on_event(struct analyzer *analyzer, struct strview strings);
void prefixes_write_checkpoint(const struct analyzer *analyzer, struct buffer *events);
