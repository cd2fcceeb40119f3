/* What the events say about the process, and about the trace itself. */
#pragma once

#include "analyzer/state.h"

/* Takes the events that name the process or give notices, and ignores others. */
void about_on_event(struct analyzer *analyzer, const struct event *event);

/* Keeps the first few different ones. */
void about_add_notice(struct analyzer *analyzer, struct strview text);

void about_finish(struct analyzer *analyzer);
