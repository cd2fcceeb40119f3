/* Arithmetic on figures that may be FIGURE_NONE. */
#pragma once

#include "snapshot/snapshot.h"

/* So that a column of zeros is left out. */
static inline uint64_t unless_zero(uint64_t figure)
{
	return figure ? figure : FIGURE_NONE;
}

/* FIGURE_NONE only if neither is known. */
static inline uint64_t figure_sum(uint64_t a, uint64_t b)
{
	return a == FIGURE_NONE ? b : b == FIGURE_NONE ? a : a + b;
}

static inline void figure_add(uint64_t *sum, uint64_t figure)
{
	*sum = figure_sum(*sum, figure);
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
