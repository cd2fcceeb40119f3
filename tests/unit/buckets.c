/* The spreading of intervals over buckets, against a count of each nanosecond. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buckets.h"
#include "tests/unit/random.h"

#define BUCKETS_MAX 12
#define TIME_MAX 160
#define ROUNDS 20000

/* Its end lies `overrun` buckets past the start of the last, at most. */
static struct bucket_axis random_axis(struct random *random, uint64_t overrun)
{
	struct bucket_axis axis = {.start_ns = random_below(random, 20)};

	axis.bucket_ns = 1 + random_below(random, 9);
	axis.count = 1 + random_below(random, BUCKETS_MAX);
	axis.end_ns = axis.start_ns + (axis.count - 1) * axis.bucket_ns +
		      random_below(random, overrun * axis.bucket_ns);
	return axis;
}

static void count_each(const struct bucket_axis *axis, uint64_t from_ns, uint64_t to_ns,
		       uint64_t *times)
{
	for (uint64_t ns = axis->start_ns, bucket = 0, inside = 0; ns < axis->end_ns; ns++) {
		times[bucket] += ns >= from_ns && ns < to_ns;
		if (++inside == axis->bucket_ns && bucket + 1 < axis->count) {
			bucket++;
			inside = 0;
		}
	}
}

static void test_pieces_cover_an_interval_once(void **state UNUSED)
{
	struct random random = random_start();

	for (size_t round = 0; round < ROUNDS; round++) {
		const struct bucket_axis axis = random_axis(&random, 3);
		uint64_t from_ns = random_below(&random, TIME_MAX);
		uint64_t to_ns = random_below(&random, TIME_MAX);
		uint64_t expected[BUCKETS_MAX] = {0}, found[BUCKETS_MAX] = {0};

		count_each(&axis, from_ns, to_ns, expected);
		bucket_for_each_piece (piece, &axis, from_ns, to_ns)
			found[piece.bucket] += piece.to_ns - piece.from_ns;
		assert_memory_equal(found, expected, sizeof(found));
		for (size_t i = 0; i < axis.count; i++)
			assert_int_equal(overlap_ns(bucket_start_ns(&axis, i),
						    bucket_start_ns(&axis, i + 1), from_ns, to_ns),
					 expected[i]);
	}
}

static void test_steps_add_up_to_each_buckets_time(void **state UNUSED)
{
	struct random random = random_start();

	for (size_t round = 0; round < ROUNDS; round++) {
		const struct bucket_axis axis = random_axis(&random, 1);
		uint64_t expected[BUCKETS_MAX] = {0}, steps[BUCKETS_MAX + 1] = {0}, ns = 0;

		for (size_t i = 0; i < 3; i++) {
			uint64_t from_ns = random_below(&random, TIME_MAX);
			uint64_t to_ns = random_below(&random, TIME_MAX);

			count_each(&axis, from_ns, to_ns, expected);
			bucket_steps_add(&axis, steps, from_ns, to_ns);
		}
		for (size_t i = 0; i < axis.count; i++) {
			ns += steps[i];
			assert_int_equal(ns, expected[i]);
		}
	}
}

static void test_an_axis_just_reaches_its_end(void **state UNUSED)
{
	const struct bucket_axis axis = bucket_axis_over(5, 26, 10);

	assert_int_equal(axis.count, 3);
	assert_int_equal(bucket_length_ns(&axis, 2), 1);
	assert_int_equal(bucket_axis_over(5, 25, 10).count, 2);
	assert_int_equal(bucket_axis_over(5, 5, 10).count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_pieces_cover_an_interval_once),
		cmocka_unit_test(test_steps_add_up_to_each_buckets_time),
		cmocka_unit_test(test_an_axis_just_reaches_its_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
