/* The source of native events: it empties this process's rings. */
#pragma once

#include "collector/rings/clock.h"
#include "collector/rings/function_names.h"
#include "collector/source.h"

/* To be read after rings_init() or rings_reset(), and before anything is recorded. */
struct clock_sample ring_source_now(void);

/* One at a time. `since` is such a reading. `filter` is NULL, or outlives the source. */
int ring_source_create(struct clock_sample since, const struct function_filter *filter,
		       struct source **out);
