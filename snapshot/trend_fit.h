/* Says where a series of values is heading. */
#pragma once

#include "snapshot/snapshot.h"

#define TREND_POINTS_MAX 96

struct trend_point {
	double time_ns, value;
	double work; /* the events up to then, as a measure of load; or always 0 */
};

/* Sets the verdict, `is_leak`, the slope and the growth of a row that has its kind and its edges.
 */
void trend_fit(struct trend_row *row, const struct trend_point *points, size_t count);

/* Sets its sketch. There is at least one point. */
void trend_sketch(struct trend_row *row, const struct trend_point *points, size_t count);

/* For qsort() of rows. Leaks, then those that rise, then by growth; or the highest peak first. */
int trend_compare(const void *a, const void *b);
int trend_compare_peaks(const void *a, const void *b);
