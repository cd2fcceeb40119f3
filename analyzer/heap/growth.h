/* How each band of the heap has grown, and the bands that a snapshot shows. */
#pragma once

#include "analyzer/heap/decoder.h"
#include "snapshot/draft.h"

void growth_add(struct heap_profile *heap, const struct heap_sample *sample);

/* Those that grow the most and the largest, in the order of trend_compare(). */
void growth_add_rows(struct draft *draft, struct analyzer *analyzer);
