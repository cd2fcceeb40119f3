#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/sorter.h"
#include "tests/unit/random.h"

#define MEMORY_MAX (8u << 20)

/* The model is an array of these, sorted by qsort(). A record's bytes follow from `serial`. */
struct model_record {
	struct sort_key key;
	size_t serial, size;
};

struct sorter_model {
	struct model_record *records;
	size_t count, taken;
};

static int compare_records(const void *a, const void *b)
{
	const struct model_record *x = a, *y = b;

	if (x->key.high != y->key.high)
		return x->key.high < y->key.high ? -1 : 1;
	if (x->key.low != y->key.low)
		return x->key.low < y->key.low ? -1 : 1;
	return x->serial < y->serial ? -1 : 1;
}

static uint8_t byte_of(const struct model_record *record, size_t at)
{
	return (record->serial >> 8 * (at % 3)) + at;
}

static void take_expected(void *context, struct sort_key key, struct strview taken)
{
	struct sorter_model *model = context;

	assert_true(model->taken < model->count);

	const struct model_record *record = &model->records[model->taken++];
	size_t same = 0;

	assert_int_equal(key.high, record->key.high);
	assert_int_equal(key.low, record->key.low);
	assert_int_equal(taken.size, record->size);
	while (same < taken.size && (uint8_t)taken.bytes[same] == byte_of(record, same))
		same++;
	assert_int_equal(same, taken.size);
}

/* The bits in which keys differ: none, a few for many ties, some, or all. */
static uint64_t random_mask(struct random *random)
{
	const uint64_t masks[] = {0, UINT64_C(7) << random_below(random, 64), random_next(random),
				  UINT64_MAX};

	return masks[random_below(random, ARRAY_SIZE(masks))];
}

static struct sorter_model fill(struct random *random, struct sorter *sorter, size_t count,
				unsigned size_bits)
{
	struct sorter_model model = {calloc(count + 1, sizeof(*model.records)), count};
	uint64_t high_mask = random_mask(random), low_mask = random_mask(random);

	for (size_t i = 0; i < count; i++) {
		struct model_record *record = &model.records[i];

		*record = (struct model_record){.serial = i,
						.size = random_magnitude(random, size_bits)};
		record->key.high = random_next(random) | ~high_mask;
		record->key.low = random_next(random) & low_mask;

		uint8_t *at = sorter_reserve(sorter, record->size + random_below(random, 9));

		assert_non_null(at);
		for (size_t j = 0; j < record->size; j++)
			*at++ = byte_of(record, j);
		sorter_commit(sorter, record->key, at);
	}
	qsort(model.records, count, sizeof(*model.records), compare_records);
	return model;
}

static void drain(struct sorter *sorter, struct sorter_model model)
{
	assert_int_equal(sorter_drain(sorter, take_expected, &model), 0);
	assert_int_equal(model.taken, model.count);
	free(model.records);
}

static void few_records_are_sorted_stably_in_memory(UNUSED void **state)
{
	struct random random = random_start();
	struct sorter sorter = {0}; /* used again after each drain */

	for (int round = 0; round < 300; round++) {
		struct sorter_model model =
			fill(&random, &sorter, random_magnitude(&random, 11), 6);

		assert_int_equal(spool_size(&sorter.runs), 0);
		drain(&sorter, model);
	}
}

static void sort_on_disk(size_t count, unsigned size_bits)
{
	struct random random = random_start();
	struct sorter sorter = {0};

	for (int round = 0; round < 4; round++) {
		struct sorter_model model = fill(&random, &sorter, count + round, size_bits);

		assert_true(sorter.runs.filed_bytes > 0);
		assert_in_range(sorter.entries.capacity + sorter.spare.capacity +
					sorter.records.capacity + sorter.runs.tail.capacity,
				0, MEMORY_MAX);
		drain(&sorter, model);
	}
}

/* The sorter's runs hold 40,000 records, so the last run is nearly full, empty or of one. */
static void many_records_are_sorted_stably_on_disk(UNUSED void **state)
{
	sort_on_disk(399999, 5);
}

/* Some are larger than the piece of a run that the merge reads at once. */
static void large_records_are_sorted_stably_on_disk(UNUSED void **state)
{
	sort_on_disk(1000, 18);
}

static void take_nothing(UNUSED void *context, UNUSED struct sort_key key,
			 UNUSED struct strview record)
{
}

static void a_temporary_file_that_cannot_be_made_is_an_error(UNUSED void **state)
{
	struct random random = random_start();
	struct sorter sorter = {0};

	setenv("TMPDIR", "/dev/null", 1);
	free(fill(&random, &sorter, 1000, 18).records);
	assert_int_equal(sorter_drain(&sorter, take_nothing, NULL), -ENOTDIR);
	unsetenv("TMPDIR");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(few_records_are_sorted_stably_in_memory),
		cmocka_unit_test(many_records_are_sorted_stably_on_disk),
		cmocka_unit_test(large_records_are_sorted_stably_on_disk),
		cmocka_unit_test(a_temporary_file_that_cannot_be_made_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
