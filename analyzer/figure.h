/* Adding up the figures of several processes. */
#pragma once

#include "analyzer/snapshot.h"

/* FIGURE_NONE only if neither is known. */
static inline void figure_add(uint64_t *sum, uint64_t figure)
{
	if (figure != FIGURE_NONE)
		*sum = *sum == FIGURE_NONE ? figure : *sum + figure;
}

static inline void figure_raise(uint64_t *max, uint64_t figure)
{
	if (figure != FIGURE_NONE && (*max == FIGURE_NONE || *max < figure))
		*max = figure;
}

/* Of counters' values. The sum stops at either end of its range. */
static inline void level_add(int64_t *sum, int64_t value)
{
	if (__builtin_add_overflow(*sum, value, sum))
		*sum = value < 0 ? INT64_MIN : INT64_MAX;
}
