/* One figure, from each run of a side that knows it. */
#pragma once

#include "cli/diff/compare.h"

struct sample {
	uint64_t values[RUNS_MAX];
	size_t count;
};

/* Keeps the values in order, and leaves out FIGURE_NONE. */
void sample_add(struct sample *sample, uint64_t value);

/* FIGURE_NONE if there are no values. */
uint64_t sample_median(const struct sample *sample);

/* The `spread` of a change: three standard errors. It is 0 for one run a side. */
double sample_spread(const struct sample samples[SIDES]);
