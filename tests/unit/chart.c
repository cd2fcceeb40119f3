#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/clock.h"
#include "report/svg/axis.h"
#include "report/svg/chart.h"

#define COLUMNS 120
#define HOUR (3600 * NS_PER_S)
#define NOON_2024 (1709208000 * NS_PER_S)

static void check_labels(struct axis axis)
{
	uint64_t length_ns = axis.end_ns - axis.start_ns;
	struct units previous = {""};
	int count = 0;

	axis_plan(&axis, COLUMNS);
	for (uint64_t at = axis.first_ns; at <= length_ns; at += axis.step_ns, count++) {
		struct units label = axis_label(&axis, axis.start_ns + at);

		assert_string_not_equal(label.text, previous.text);
		assert_true((double)strlen(label.text) <
			    COLUMNS * (double)axis.step_ns / (double)length_ns);
		previous = label;
	}
	assert_in_range(count, 2, 14);
}

static void labels_differ_and_do_not_touch(UNUSED void **state)
{
	for (uint64_t length_ns = 100; length_ns < 20000 * HOUR; length_ns += length_ns / 7) {
		for (uint64_t start_ns = 0; start_ns < 1000 * HOUR;
		     start_ns = start_ns * 997 + 313) {
			check_labels((struct axis){start_ns, start_ns + length_ns, UINT64_MAX});
			check_labels((struct axis){start_ns, start_ns + length_ns, NOON_2024 + 7});
		}
	}
}

static void check_first_label(struct axis axis, const char *expected)
{
	axis_plan(&axis, COLUMNS);

	struct units label = axis_label(&axis, axis.start_ns + axis.first_ns);

	assert_string_equal(label.text, expected);
}

static void ticks_fall_on_round_times(UNUSED void **state)
{
	check_first_label((struct axis){1, 45000, UINT64_MAX}, "5us");
	check_first_label((struct axis){1, 5 * NS_PER_S, UINT64_MAX}, "0.5s");
	check_first_label((struct axis){1, 5 * NS_PER_S, UINT64_MAX, .in_ms = true}, "500ms");
	check_first_label((struct axis){HOUR + 1, HOUR + 60 * NS_PER_S, UINT64_MAX}, "1h00m10s");
	check_first_label((struct axis){0, 50 * NS_PER_S, NOON_2024 + 1}, "12:00:05");
	check_first_label((struct axis){0, 200 * HOUR, NOON_2024}, "2024-03-01");
}

/* Draws one row of four buckets, whose cells start at x = 161. */
static char *draw(struct chart_style style, const float *values, const float *lost)
{
	struct chart chart = {
		.end_ns = 3500,
		.bucket_ns = 1000,
		.bucket_count = 4,
		.unix_ns_at_zero = UINT64_MAX,
		.lost = lost,
		.style = style,
	};
	char *svg;
	size_t size;
	FILE *out = open_memstream(&svg, &size);

	chart_add(&chart, &(struct chart_row){.kind = CHART_SPAN, .name = "row", .values = values});
	assert_int_equal(chart_finish(&chart, out), 0);
	fclose(out);
	return svg;
}

static void equal_neighbours_merge_and_the_last_cell_is_cut(UNUSED void **state)
{
	struct chart_style style = {.cell_width = 10, .cell_height = 12, .border_width = 0.25};
	char *svg = draw(style, (float[]){1, 0.95F, 0, 1}, NULL);

	assert_non_null(strstr(svg, "stroke-width=\"10\" d=\"M161 94h20m10 0h5\""));
	assert_non_null(strstr(svg, "stroke-width=\"25e-2\""));
	assert_null(strstr(svg, "lost"));
	free(svg);
}

static void losses_are_marked_where_they_fell(UNUSED void **state)
{
	char *svg = draw((struct chart_style){.cell_width = 10}, NULL, (float[]){0, 0, 1, 0});

	assert_non_null(strstr(svg, "d=\"M181 91h10\" class=\"lost\""));
	assert_non_null(strstr(svg, ">events lost<"));
	free(svg);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(labels_differ_and_do_not_touch),
		cmocka_unit_test(ticks_fall_on_round_times),
		cmocka_unit_test(equal_neighbours_merge_and_the_last_cell_is_cut),
		cmocka_unit_test(losses_are_marked_where_they_fell),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
