#include "cli/diff/sample.h"

#include <math.h>

void sample_add(struct sample *sample, uint64_t value)
{
	if (value == FIGURE_NONE)
		return;

	size_t at = sample->count++;

	for (; at && sample->values[at - 1] > value; at--)
		sample->values[at] = sample->values[at - 1];
	sample->values[at] = value;
}

uint64_t sample_median(const struct sample *sample)
{
	if (!sample->count)
		return FIGURE_NONE;

	uint64_t low = sample->values[(sample->count - 1) / 2];

	return low + (sample->values[sample->count / 2] - low) / 2;
}

/*
 * The squared standard error, as in Yuen's test. The highest and the lowest fifth count as their
 * neighbours do, so that one wild run hides no regression.
 */
static double squared_error(const struct sample *sample)
{
	size_t count = sample->count, cut = count / 5, kept = count - 2 * cut;
	double mean = 0, squares = 0;

	for (size_t i = 0; i < count; i++) {
		double value = (double)sample->values[min_u64(max_u64(i, cut), count - 1 - cut)];
		double step = value - mean;

		mean += step / (double)(i + 1);
		squares += step * (value - mean);
	}
	return kept > 1 ? squares / (double)(kept * (kept - 1)) : 0;
}

double sample_spread(const struct sample samples[SIDES])
{
	double squares = 0;

	/* A single run is taken to vary as those of the other side do. */
	for (enum side side = OLD; side < SIDES; side++)
		squares += samples[side].count > 1
				   ? squared_error(&samples[side])
				   : squared_error(&samples[!side]) * (double)samples[!side].count;
	return 3 * sqrt(squares);
}
