/* Verdicts on series of known shapes, with random levels, sizes and noise. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "snapshot/trend_fit.h"
#include "tests/unit/random.h"

#define HOUR_NS (3600 * NS_PER_S)

/* A shape goes from 0 to about 1, as `time` goes from 0 to 1. */
static double rising(double time)
{
	return time;
}

static double falling(double time)
{
	return 1 - time;
}

static double flat(double time UNUSED)
{
	return 0;
}

static double warm_up(double time)
{
	return fmin(8 * time, 1);
}

static double one_step(double time)
{
	return time > 0.55;
}

static double sawtooth(double time)
{
	return fmod(7 * time, 1);
}

/* `slope` is what the fit must find, as a multiple of the shape's height, or NAN for any. */
static void check(double (*shape)(double), uint64_t length_ns, enum trend_verdict verdict,
		  double slope)
{
	struct random random = random_start();

	for (size_t round = 0; round < 500; round++) {
		struct trend_row row = {.kind = TREND_LIVE, .end_ns = length_ns};
		struct trend_point points[TREND_POINTS_MAX];
		size_t count = TREND_POINTS_MAX - random_below(&random, TREND_POINTS_MAX / 2);
		double level = 1e7 + (double)random_below(&random, 1000000000);
		double height = level * (double)(2 + random_below(&random, 20)) / 10;

		for (size_t i = 0; i < count; i++) {
			double time = (double)i / (double)(count - 1);
			double noise = (double)random_below(&random, 1000) / 50000;

			points[i] = (struct trend_point){time * (double)length_ns,
							 level + height * (shape(time) + noise)};
		}
		trend_fit(&row, points, count);
		assert_int_equal(row.verdict, verdict);
		assert_true(isnan(slope) || fabs(row.per_hour / height - slope) < 0.05);
	}
}

static void a_line_is_found_with_its_slope(void **state UNUSED)
{
	check(rising, HOUR_NS, TREND_RISING, 1);
	check(falling, HOUR_NS, TREND_FALLING, -1);
	check(rising, 4 * HOUR_NS, TREND_RISING, 0.25);
}

static void healthy_shapes_are_steady(void **state UNUSED)
{
	check(flat, HOUR_NS, TREND_STEADY, 0);
	check(warm_up, HOUR_NS, TREND_STEADY, 0);
	check(one_step, HOUR_NS, TREND_STEADY, NAN);
	check(sawtooth, HOUR_NS, TREND_STEADY, NAN);
}

static void ten_seconds_are_too_early(void **state UNUSED)
{
	check(rising, 10 * NS_PER_S, TREND_TOO_EARLY, NAN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_line_is_found_with_its_slope),
		cmocka_unit_test(healthy_shapes_are_steady),
		cmocka_unit_test(ten_seconds_are_too_early),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
