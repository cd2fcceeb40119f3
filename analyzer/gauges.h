/* Counters and marks. A gauge is either. */
#pragma once

#include "analyzer/state.h"

void gauges_on_counter(struct analyzer *analyzer, struct counter_fields counter);

void gauges_set_counter(struct analyzer *analyzer, struct strview name, int64_t value);

/* False unless the message is one such as "#queue=3". */
bool gauges_on_counter_text(struct analyzer *analyzer, struct strview text);

void gauges_on_resident(struct analyzer *analyzer, uint64_t bytes);
void gauges_on_cpu_time(struct analyzer *analyzer, struct cpu_time_fields reading);

/* Readings come at their own pace. A period that they do not fit gets no CPU time. */
void gauges_check_cpu_time(struct snapshot *head, const uint64_t *run);

void gauges_on_mark(struct analyzer *analyzer, uint32_t site);
void gauges_on_marker(struct analyzer *analyzer, struct strview text);

void gauges_drain(struct analyzer *analyzer);
void gauges_finish(struct analyzer *analyzer);
