#include "snapshot/trend_fit.h"

#include <math.h>

#include "base/clock.h"

#define LEAST_NS (20.0 * NS_PER_S)
#define PARTS 4
#define WARM_UP 0.2                  /* of the time */
#define LASTING_NS (60.0 * NS_PER_S) /* a shorter rise is a leak only if it took the whole run */
#define SLOWING 0.7                  /* of its earlier slope */

/* Smaller changes are ignored: as a share of the level, and in the kind's own unit. */
static const struct {
	double share, amount;
} least_change[TREND_KINDS] = {
	[TREND_LIVE] = {0.02, 256 << 10}, [TREND_RESIDENT] = {0.05, 4 << 20},
	[TREND_THREADS] = {0.05, 8},      [TREND_RATE] = {0.2, 0.1},
	[TREND_BAND] = {0.02, 64 << 10},
};

/* Sorts the values. They are few. */
static double median(double *values, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		double value = values[i];
		size_t at = i;

		for (; at && values[at - 1] > value; at--)
			values[at] = values[at - 1];
		values[at] = value;
	}
	return count ? (values[(count - 1) / 2] + values[count / 2]) / 2 : 0;
}

/* Per nanosecond: the median over the pairs of points that lie half the series apart. */
static double slope_of(const struct trend_point *points, size_t count)
{
	double slopes[TREND_POINTS_MAX];
	size_t found = 0;

	for (const struct trend_point *a = points, *b = a + (count + 1) / 2; b < points + count;
	     a++, b++) {
		if (b->time_ns > a->time_ns)
			slopes[found++] = (b->value - a->value) / (b->time_ns - a->time_ns);
	}
	return median(slopes, found);
}

/* How far the points typically lie from their line. */
static double scatter_of(const struct trend_point *points, size_t count)
{
	double offsets[TREND_POINTS_MAX], slope = slope_of(points, count);

	for (size_t i = 0; i < count; i++)
		offsets[i] = points[i].value - slope * (points[i].time_ns - points->time_ns);

	double middle = median(offsets, count);

	for (size_t i = 0; i < count; i++)
		offsets[i] = fabs(offsets[i] - middle);
	return median(offsets, count);
}

/*
 * Whether the values, times `sign`, rise through four parts of the series. Both the last step and
 * the earlier ones must give some of the rise, which rules out a warm-up or a single jump. The
 * lowest values must rise too, which rules out a sawtooth.
 */
static bool climbs(const struct trend_point *points, size_t count, double sign, double least)
{
	double values[TREND_POINTS_MAX], levels[PARTS], troughs[PARTS];

	for (size_t part = 0; part < PARTS; part++) {
		size_t from = count * part / PARTS, size = count * (part + 1) / PARTS - from;

		troughs[part] = INFINITY;
		for (size_t i = 0; i < size; i++) {
			values[i] = sign * points[from + i].value;
			troughs[part] = fmin(troughs[part], values[i]);
		}
		levels[part] = median(values, size);
	}

	double rise = levels[PARTS - 1] - levels[0], last = levels[PARTS - 1] - levels[PARTS - 2];

	for (size_t part = 1; part < PARTS; part++) {
		if (levels[part] < levels[part - 1] - rise / 10)
			return false;
	}
	return rise > least && last >= rise / 6 && last <= rise * 5 / 6 &&
	       troughs[PARTS - 1] - troughs[0] >= rise / 2 && rise > 4 * scatter_of(points, count);
}

/* A leak that began in the last quarter shows once it is well above all that went before. */
static bool climbs_lately(const struct trend_point *points, size_t count, size_t recent,
			  double least)
{
	double before = 0;

	for (size_t i = 0; i < count - recent; i++)
		before = fmax(before, points[i].value);
	least = fmax(least, before / 10);
	return recent >= (size_t)2 * PARTS && points[count - 1].value > before + least &&
	       climbs(points + count - recent, recent, 1, least);
}

/* The step from the middle of one part of a series to that of the next. */
struct trend_step {
	double level, slope, load;
};

static struct trend_point middle_of(const struct trend_point *points, size_t count, size_t part)
{
	const size_t from = count * part / PARTS, size = count * (part + 1) / PARTS - from;
	const struct trend_point *a = &points[from + (size - 1) / 2], *b = &points[from + size / 2];
	double values[TREND_POINTS_MAX];

	for (size_t i = 0; i < size; i++)
		values[i] = points[from + i].value;
	return (struct trend_point){(a->time_ns + b->time_ns) / 2, median(values, size),
				    (a->work + b->work) / 2};
}

static struct trend_step step_between(struct trend_point a, struct trend_point b)
{
	const double time_ns = fmax(b.time_ns - a.time_ns, 1);

	return (struct trend_step){(a.value + b.value) / 2, (b.value - a.value) / time_ns,
				   (b.work - a.work) / time_ns};
}

/* The time since the series was last near its lowest. */
static double rising_ns(const struct trend_point *points, size_t count)
{
	const struct trend_point *last = points + count - 1, *began = last;
	double lowest = INFINITY;

	for (size_t i = 0; i < count; i++)
		lowest = fmin(lowest, points[i].value);
	while (began > points && began->value > lowest + 0.15 * (last->value - lowest))
		began--;
	return last->time_ns - began->time_ns;
}

/* It rose all the way, and is now flat though the work goes on: a bounded cache is full. */
static bool has_levelled_off(const struct trend_point *points, size_t count)
{
	const size_t size = count / 8;

	if (size < PARTS)
		return false;

	const struct trend_point *tail = points + count - size;
	const double flat = slope_of(points, count) / 4;

	for (const struct trend_point *from = points; from + 2 * size <= tail; from++) {
		if (slope_of(from, size) < 2 * flat)
			return false;
	}
	return slope_of(tail, size) < flat &&
	       step_between(*tail, tail[size - 1]).load >= step_between(*points, *tail).load / 2;
}

/*
 * Whether a rise through the last `judged` points is like a leak. A cache grows ever more slowly.
 * What the load needs grows no faster than the load. A warm-up or a step in load is soon over.
 */
static bool is_leak(const struct trend_row *row, const struct trend_point *points, size_t count,
		    size_t judged)
{
	const struct trend_point *from = points + count - judged;
	const double lasted_ns = rising_ns(points, count);
	const bool has_lasted =
		fmin(lasted_ns, from[judged - 1].time_ns - from->time_ns) >= LASTING_NS;
	struct trend_step steps[PARTS - 1];

	for (size_t i = 0; i < PARTS - 1; i++)
		steps[i] = step_between(middle_of(from, judged, i), middle_of(from, judged, i + 1));

	const struct trend_step first = steps[0], last = steps[PARTS - 2];
	const double load_ratio = last.load > 0 ? last.load / fmax(first.load, last.load / 1e6) : 1;
	const bool slows = steps[1].slope < 1.1 * first.slope && last.slope < steps[1].slope &&
			   last.slope < SLOWING * fmin(load_ratio, 1) * first.slope;
	/* A leak speeds up with the load. */
	const bool follows_load = load_ratio >= 1.25 &&
				  last.level <= 1.1 * load_ratio * first.level &&
				  last.slope < (1 + load_ratio) / 2 * first.slope;

	return (has_lasted || lasted_ns >= 0.7 * (double)(row->end_ns - row->start_ns)) && !slows &&
	       !follows_load && !has_levelled_off(from, judged);
}

void trend_fit(struct trend_row *row, const struct trend_point *points, size_t count)
{
	double length_ns = (double)(row->end_ns - row->start_ns);
	size_t warm = 0;

	while (warm + PARTS < count &&
	       points[warm].time_ns < (double)row->start_ns + WARM_UP * length_ns)
		warm++;

	const struct trend_point *judged = points + warm, *end = points + count - 1;
	double least = fmax(least_change[row->kind].amount,
			    least_change[row->kind].share * fmin(judged->value, end->value));

	/* A series whose points stopped long ago says nothing about the present. */
	if (!warm || length_ns < LEAST_NS || end->time_ns - judged->time_ns < length_ns / 4) {
		row->verdict = TREND_TOO_EARLY;
	} else if (climbs(judged, count - warm, 1, least)) {
		row->verdict = TREND_RISING;
	} else if (climbs_lately(points, count, count / 4, least)) {
		row->verdict = TREND_RISING;
		judged = points + count - count / 4;
	} else {
		row->verdict =
			climbs(judged, count - warm, -1, least) ? TREND_FALLING : TREND_STEADY;
	}

	row->is_leak = row->verdict == TREND_RISING && row->kind < TREND_RATE &&
		       is_leak(row, points, count, end + 1 - judged);

	double slope = slope_of(judged, end + 1 - judged);

	row->per_hour = slope * 3600 * NS_PER_S;
	row->growth = slope * (end->time_ns - judged->time_ns);
}

void trend_sketch(struct trend_row *row, const struct trend_point *points, size_t count)
{
	double step_ns = (double)(row->end_ns - row->start_ns) / (TREND_SKETCH - 1);
	const struct trend_point *at = points, *last = points + count - 1;

	for (size_t i = 0; i < TREND_SKETCH; i++) {
		double time_ns = (double)row->start_ns + step_ns * (double)i;

		while (at < last && at[1].time_ns <= time_ns)
			at++;
		row->sketch[i] = (float)at->value;
		if (at < last && time_ns > at->time_ns)
			row->sketch[i] +=
				(float)((at[1].value - at->value) * (time_ns - at->time_ns) /
					(at[1].time_ns - at->time_ns));
	}
}

int trend_compare_peaks(const void *a, const void *b)
{
	const struct trend_row *left = a, *right = b;

	return (left->peak < right->peak) - (left->peak > right->peak);
}

int trend_compare(const void *a, const void *b)
{
	const struct trend_row *left = a, *right = b;
	int order = right->is_leak - left->is_leak;

	if (!order)
		order = (right->verdict == TREND_RISING) - (left->verdict == TREND_RISING);
	if (!order)
		order = (left->growth < right->growth) - (left->growth > right->growth);
	return order ? order : trend_compare_peaks(a, b);
}
