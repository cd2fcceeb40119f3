/* What the events say about the process, and about the trace itself. */
#pragma once

#include "analyzer/state.h"

void about_on_rts(struct analyzer *analyzer, struct strview version);
void about_on_arguments(struct analyzer *analyzer, struct strview arguments);
void about_on_heap(struct analyzer *analyzer, struct heap_info_fields heap);
void about_on_setup(struct analyzer *analyzer, struct rts_setup_fields setup);

/* All that is known of how the runtime was set up. */
struct rts_setup about_setup(const struct analyzer *analyzer);

/* Keeps the first few different ones. */
void about_add_notice(struct analyzer *analyzer, struct strview text);

void about_finish(struct analyzer *analyzer);
