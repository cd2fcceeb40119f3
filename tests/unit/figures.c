/* The figure table and its rules; and the C side of tests/mirrored_cases.txt. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/units.h"
#include "cli/input/input.h"
#include "report/report.h"
#include "report/text/describe.h"
#include "snapshot/draft.h"
#include "snapshot/figure.h"
#include "snapshot/tally.h"
#include "tests/unit/random.h"

#define ROUNDS 2000

static const struct figure_set *const row_sets[] = {
	&span_figure_set, &instance_figure_set, &wait_figure_set, &thread_figure_set,
	&cap_figure_set,  &counter_figure_set,  &mark_figure_set, &generation_figure_set,
};

#define SET_COUNT (ARRAY_SIZE(row_sets) + RUN_SETS)

static const struct figure_set *set_at(size_t i)
{
	return i < RUN_SETS ? &run_figure_sets[i] : row_sets[i - RUN_SETS];
}

static FILE *open_source(const char *path)
{
	FILE *file = fopen(phrase("%s/%s", SOURCE_ROOT, path).text, "r");

	assert_non_null(file);
	return file;
}

/* Zeros and unknown figures are common. A row's whole is always known. */
static void fill(struct random *random, const struct figure_set *set, void *row)
{
	for_each_figure (figure, set) {
		bool unknown = figure->at != set->whole_at && random_one_in(random, 4);

		*figure_place(figure, row) = unknown ? FIGURE_NONE
					     : random_one_in(random, 3)
						     ? 0
						     : random_magnitude(random, 60);
	}
}

static void assert_same_figures(const struct figure_set *set, const void *a, const void *b)
{
	for_each_figure (figure, set) {
		if (figure_get(figure, a) != figure_get(figure, b))
			fail_msg("%s.%s differs", set->path, figure_key(figure));
	}
}

/* A struct snapshot is large enough for any row. */
static struct snapshot merged(const struct figure_set *set, struct snapshot a, struct snapshot b)
{
	figure_set_merge(set, &a, &b);
	return a;
}

static void merging_is_associative_and_commutative(void **state UNUSED)
{
	struct random random = random_start();

	for (size_t i = 0; i < ROUNDS * SET_COUNT; i++) {
		const struct figure_set *set = set_at(i % SET_COUNT);
		struct snapshot a = {0}, b = {0}, c = {0}, none = {0};

		fill(&random, set, &a);
		fill(&random, set, &b);
		fill(&random, set, &c);
		figure_set_clear(set, &none);

		struct snapshot left = merged(set, merged(set, a, b), c);
		struct snapshot right = merged(set, a, merged(set, b, c));
		struct snapshot backwards = merged(set, merged(set, merged(set, none, c), b), a);

		assert_same_figures(set, &left, &right);
		assert_same_figures(set, &left, &backwards);
	}
}

static void a_part_is_known_only_for_all_of_the_time(void **state UNUSED)
{
	struct span_row sum = {.total_ns = 10, .self_ns = 4, .max_ns = 7, .p50_ns = 3};

	figure_set_merge(&span_figure_set, &sum, &(struct span_row){.self_ns = FIGURE_NONE});
	assert_int_equal(sum.self_ns, 4);
	figure_set_merge(&span_figure_set, &sum,
			 &(struct span_row){.total_ns = 5, .self_ns = FIGURE_NONE, .max_ns = 5});
	assert_int_equal(sum.self_ns, FIGURE_NONE);
	assert_int_equal(sum.total_ns, 15);
	assert_int_equal(sum.max_ns, 7);
	assert_int_equal(sum.p50_ns, FIGURE_NONE);
}

static void saved_totals_read_back_as_written(void **state UNUSED)
{
	struct random random = random_start();

	for (size_t round = 0; round < 100; round++) {
		struct draft draft = {.head.flags = SNAPSHOT_HAS_SCHEDULER | SNAPSHOT_HAS_GC |
						    SNAPSHOT_HAS_SPARKS};
		struct span_row span = {.name = draft_add_text(&draft, (struct strview){"job", 3})};
		struct snapshot *written, *read;
		FILE *file = tmpfile();

		fill(&random, &span_figure_set, &span);
		draft_add_row(&draft, SNAPSHOT_SPANS, &span);
		for_each_run_set (set) {
			for_each_figure (figure, set)
				*figure_place(figure, &draft.head) =
					1 + random_magnitude(&random, 60);
		}
		assert_int_equal(draft_seal(&draft, &written), 0);
		assert_int_equal(report_json(file, written), 0);
		assert_int_equal(fflush(file), 0);
		assert_int_equal(saved_totals_read(&(struct input){"totals", fileno(file)}, &read),
				 0);
		assert_same_figures(&span_figure_set, &span, snapshot_rows(read, SNAPSHOT_SPANS));
		for_each_run_set (set)
			assert_same_figures(set, written, read);
		fclose(file);
		free(written);
		free(read);
	}
}

static void every_key_is_unique_and_documented(void **state UNUSED)
{
	FILE *file = open_source("docs/figures.md");
	char *manual = NULL;

	assert_true(getdelim(&manual, &(size_t){0}, '\0', file) > 0);
	for (size_t i = 0; i < SET_COUNT; i++) {
		const struct figure_set *set = set_at(i);

		for_each_figure (figure, set) {
			const char *key = figure_key(figure);

			if (!strstr(manual, phrase("`%s`", key).text) &&
			    !strstr(manual, phrase("`%s.%s`", set->path + !!*set->path, key).text))
				fail_msg("docs/figures.md does not define %s.%s", set->path, key);
			for (const struct figure *other = set->figures; other < figure; other++)
				assert_string_not_equal(figure_key(other), key);
		}
	}
	free(manual);
	fclose(file);
}

static void every_output_can_show_its_figures(void **state UNUSED)
{
	for (size_t i = 0; i < SET_COUNT; i++) {
		for_each_figure (figure, set_at(i)) {
			const char *name = figure->in[FOR_PAGE].name;

			for (size_t output = 0; output < FIGURE_OUTPUTS; output++)
				assert_in_range(figure->in[output].order, 0, FIGURE_ORDERS - 1);
			if (!name)
				continue;
			assert_int_not_equal(figure->source, FIGURE_DERIVED);
			assert_int_equal(!strncmp(name, "max", 3) || !strncmp(name, "last", 4),
					 figure->source == FIGURE_PEAK);
		}
	}
}

static void a_tally_ranks_by_weight_and_then_by_key(void **state UNUSED)
{
	struct random random = random_start();
	struct tally tally = {0};
	struct buffer deltas = {0};
	uint64_t total_ns = 0;

	for (size_t i = 0; i < 20000; i++) {
		uint64_t figures[SPAN_FIGURES] = {[SPAN_TOTAL_NS] = random_magnitude(&random, 44)};

		total_ns += figures[SPAN_TOTAL_NS];
		delta_drain(&deltas, DELTA_SPAN, random_magnitude(&random, 40), figures,
			    (struct strview){0}, NULL);
	}
	assert_int_equal(tally_add(&tally, &deltas), 0);

	struct ranked_row *ranked = tally_rank(&tally, DELTA_SPAN, span_total_ns), *next = ranked;

	for (; next->row; next++) {
		total_ns -= next->row->figures[SPAN_TOTAL_NS];
		assert_true(
			next == ranked || next[-1].weight > next->weight ||
			(next[-1].weight == next->weight && next[-1].row->key < next->row->key));
	}
	assert_int_equal(next - ranked, tally.rows[DELTA_SPAN].count);
	assert_int_equal(total_ns, 0);
	free(ranked);
	tally_finish(&tally);
	buffer_finish(&deltas);
}

static struct phrase percentile_of(const uint64_t *numbers, size_t count)
{
	struct histogram histogram = {0};

	for (size_t i = 2; i < count; i += 2)
		assert_true(histogram_add_to_bin(&histogram, numbers[i], numbers[i + 1]));

	uint64_t value = histogram_percentile(&histogram, histogram_total(&histogram), numbers[0],
					      numbers[1]);

	histogram_finish(&histogram);
	return phrase("%" PRIu64, value);
}

static struct phrase sum_of(const uint64_t *numbers, size_t count)
{
	uint64_t sum[SPAN_FIGURES] = {0};

	for (size_t i = 0; i < count; i += 2)
		delta_add_figures(
			DELTA_SPAN, sum,
			(uint64_t[SPAN_FIGURES]){
				[SPAN_TOTAL_NS] = numbers[i], [SPAN_MAX_NS] = numbers[i + 1]});
	return phrase("%" PRIu64 " %" PRIu64, sum[SPAN_TOTAL_NS], sum[SPAN_MAX_NS]);
}

static struct phrase run_case(const char *what, const uint64_t *numbers, size_t count)
{
	if (!strcmp(what, "duration"))
		return phrase("%s", units_duration(numbers[0]).text);
	if (!strcmp(what, "bytes"))
		return phrase("%s", units_bytes(numbers[0]).text);
	if (!strcmp(what, "exact"))
		return phrase("%s", units_exact(numbers[0]).text);
	if (!strcmp(what, "percent"))
		return phrase("%s", units_percent(numbers[0], numbers[1]).text);
	if (!strcmp(what, "middle"))
		return phrase("%" PRIu64, histogram_bin_middle(numbers[0]));
	if (!strcmp(what, "percentile"))
		return percentile_of(numbers, count);
	assert_string_equal(what, "add");
	return sum_of(numbers, count);
}

static void the_cases_shared_with_the_page_hold(void **state UNUSED)
{
	FILE *file = open_source("tests/mirrored_cases.txt");
	size_t cases = 0;

	for (char line[256], *rest; fgets(line, sizeof(line), file);) {
		const char *what = strtok_r(line, " \n", &rest), *word;
		uint64_t numbers[16] = {0};
		size_t count = 0;

		if (!what || *what == '#')
			continue;
		while (*(word = strtok_r(NULL, " ", &rest)) != '=' && count < ARRAY_SIZE(numbers))
			numbers[count++] = strtoull(word, NULL, 10);

		struct phrase result = run_case(what, numbers, count);

		assert_string_equal(result.text, strtok_r(NULL, "\n", &rest));
		cases++;
	}
	assert_true(cases > 0);
	fclose(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merging_is_associative_and_commutative),
		cmocka_unit_test(a_part_is_known_only_for_all_of_the_time),
		cmocka_unit_test(saved_totals_read_back_as_written),
		cmocka_unit_test(every_key_is_unique_and_documented),
		cmocka_unit_test(every_output_can_show_its_figures),
		cmocka_unit_test(a_tally_ranks_by_weight_and_then_by_key),
		cmocka_unit_test(the_cases_shared_with_the_page_hold),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
