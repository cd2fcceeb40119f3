#pragma once

#include "report/html/part.h"

/* As heap_part's `write`, for programs: see docs/html-heap.md. */
int heap_export(void *state, struct analyzer *analyzer, struct json *json);
