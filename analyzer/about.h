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
bool about_has_notice(const struct analyzer *analyzer, struct strview text);

/* For an event that no part of the analyzer takes. Counts it if the schema lacks its type. */
void about_on_other_event(struct analyzer *analyzer, uint16_t type);

/* The notices that were added, and those that say how things stand now. */
struct draft;
void about_add_notice_rows(struct draft *draft, const struct analyzer *analyzer);

void about_finish(struct analyzer *analyzer);
