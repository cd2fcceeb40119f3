#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/units.h"

static void check(struct units units, const char *expected)
{
	assert_string_equal(units.text, expected);
}

static void rounding_carries_into_the_next_unit(UNUSED void **state)
{
	check(units_duration(999), "999ns");
	check(units_duration(9996), "10.0us");
	check(units_duration(999499), "999us");
	check(units_duration(999500), "1.00ms");
	check(units_duration(999600 * NS_PER_MS), "16m40s");
	check(units_duration(3599600 * NS_PER_MS), "1h00m");
	check(units_duration(125 * 3600 * NS_PER_S), "5d05h");
	check(units_bytes(1536), "1.50KiB");
	check(units_bytes(1023 << 10), "1.00MiB");
	check(units_count(999999), "1.00M");
	check(units_rate(1, 4 * NS_PER_S), "0.25");
}

static void a_little_is_not_none_nor_most_all(UNUSED void **state)
{
	check(units_percent(0, 10), "0%");
	check(units_percent(1, 1000000), "<0.1%");
	check(units_percent(999999, 1000000), ">99%");
	check(units_percent(10, 10), "100%");
	check(units_percent(0, 0), "-");
	check(units_rate(1, 1000 * NS_PER_S), "<0.01");
	check(units_duration(UINT64_MAX), "-");
}

static void widths_are_bounded(UNUSED void **state)
{
	for (uint64_t value = 1; value < 99 * 86400 * NS_PER_S; value += value / 997 + 1) {
		assert_in_range(strlen(units_duration(value).text), 1, 6);
		assert_in_range(strlen(units_bytes(value).text), 1, 7);
		assert_in_range(strlen(units_count(value).text), 1, 5);
		assert_in_range(strlen(units_rate(value, 1000 * NS_PER_S).text), 1, 5);
	}
}

static void exact_figures_are_grouped(UNUSED void **state)
{
	check(units_exact(1002003), "1,002,003");
	check(units_decimal(-1, 0), "-1");
	check(units_decimal(-1234050, 3), "-1,234.05");
	check(units_plain_decimal(1234000, 3), "1234");
	check(units_plain_decimal(-5, 18), "-0.000000000000000005");
	check(units_decimal(INT64_MIN, 0), "-9,223,372,036,854,775,808");
}

static void dates_agree_with_libc(UNUSED void **state)
{
	for (time_t time = 0; time < 5000000000; time += 86399) {
		char expected[32];
		struct tm day;

		strftime(expected, sizeof(expected), "%F %T.012", gmtime_r(&time, &day));
		check(units_utc(time * NS_PER_S + 12999999, 3), expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rounding_carries_into_the_next_unit),
		cmocka_unit_test(a_little_is_not_none_nor_most_all),
		cmocka_unit_test(widths_are_bounded),
		cmocka_unit_test(exact_figures_are_grouped),
		cmocka_unit_test(dates_agree_with_libc),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
