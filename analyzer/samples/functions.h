/* The functions that samples' frames stand for. A definition may come after its use. */
#pragma once

#include "analyzer/state.h"

/*
 * A key below FUNCTION_IDS is the id in our own events. Returns a frame, which past the limit on
 * functions is a note.
 */
uint32_t functions_get_frame(struct analyzer *analyzer, uint64_t key);

/* Whether the function of that frame has a definition. */
bool functions_is_defined(const struct analyzer *analyzer, uint32_t frame);

/* A function keeps its first definition. Its `id` does not matter here. */
void functions_define(struct analyzer *analyzer, uint64_t key, struct function_fields fields);
void functions_on_object(struct analyzer *analyzer, struct code_object_fields object);

void functions_write_definitions(const struct analyzer *analyzer, struct buffer *events);
void functions_finish(struct analyzer *analyzer);
