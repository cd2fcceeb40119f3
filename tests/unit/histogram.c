/* The histogram, against a sorted array of the same values. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "snapshot/histogram.h"
#include "tests/unit/random.h"

#define VALUES_MAX 1024

static int compare_values(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return max_u64(a, b) - min_u64(a, b);
}

static void a_bin_holds_only_values_near_its_middle(void **state UNUSED)
{
	struct random random = random_start();

	for (size_t i = 0; i < 100000; i++) {
		uint64_t value = random_magnitude(&random, 64);
		unsigned bin = histogram_bin(value);

		assert_true(value <= histogram_bin_top(bin));
		assert_true(!bin || value > histogram_bin_top(bin - 1));
		assert_true(distance(value, histogram_bin_middle(bin)) <= value / 128);
	}
}

/* The counts cross each size at which the histogram changes its form. */
static void percentiles_survive_draining_in_pieces(void **state UNUSED)
{
	struct random random = random_start();

	for (size_t round = 0; round < 3000; round++) {
		size_t count = 1 + random_magnitude(&random, 10),
		       piece_size = 1 + random_below(&random, count);
		uint64_t values[VALUES_MAX];
		struct histogram piece = {0}, whole = {0};
		struct buffer bytes = {0};

		for (size_t i = 0; i < count; i++) {
			values[i] = random_magnitude(&random, 50);
			assert_true(histogram_add(&piece, values[i]));
			if (i + 1 < count && !random_one_in(&random, piece_size))
				continue;
			bytes.size = 0;
			histogram_drain(&piece, &bytes);
			assert_int_equal(histogram_total(&piece), 0);
			assert_true(histogram_add_drained(&whole, bytes.bytes,
							  bytes.bytes + bytes.size));
		}
		qsort(values, count, sizeof(*values), compare_values);
		assert_int_equal(histogram_total(&whole), count);
		for (unsigned thousandths = 1; thousandths <= 1000; thousandths += 37) {
			uint64_t exact = values[(count * thousandths + 999) / 1000 - 1];
			uint64_t found =
				histogram_percentile(&whole, count, thousandths, values[count - 1]);

			assert_true(distance(exact, found) <= exact / 128);
		}
		histogram_finish(&piece);
		histogram_finish(&whole);
		buffer_finish(&bytes);
	}
}

static void an_empty_histogram_has_no_percentile(void **state UNUSED)
{
	assert_int_equal(histogram_percentile(&(struct histogram){0}, 0, 500, 0), FIGURE_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bin_holds_only_values_near_its_middle),
		cmocka_unit_test(percentiles_survive_draining_in_pieces),
		cmocka_unit_test(an_empty_histogram_has_no_percentile),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
