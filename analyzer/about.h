/* What the events say about the process, and about the trace itself. */
#pragma once

#include "analyzer/state.h"

void about_on_rts(struct analyzer *analyzer, struct strview version);
void about_on_arguments(struct analyzer *analyzer, struct strview arguments);

/* Keeps the first few different ones. */
void about_add_notice(struct analyzer *analyzer, struct strview text);

void about_finish(struct analyzer *analyzer);
