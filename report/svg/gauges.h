/* Counters and marks in a snapshot's picture. `scratch` has room for one value a bucket. */
#pragma once

#include "report/svg/chart.h"
#include "snapshot/snapshot.h"

/* How many rows the counters take, under their heading. */
size_t gauges_counter_rows(const struct snapshot *snapshot);

void gauges_add_counters(struct chart *chart, const struct snapshot *snapshot, float *scratch);
void gauges_add_marks(struct chart *chart, const struct snapshot *snapshot, float *scratch);
