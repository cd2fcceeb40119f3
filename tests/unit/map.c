#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/macros.h"
#include "base/map.h"
#include "tests/unit/random.h"

#define KEYS_MAX 600

/* The model: for each key that a test uses, its value or NULL. */
struct map_model {
	uint64_t keys[KEYS_MAX];
	char *values[KEYS_MAX];
	char storage[KEYS_MAX][2]; /* what the values point to, so a value tells its key */
	size_t key_count;
};

static void assert_map_equals(const struct map *map, const struct map_model *model)
{
	bool visited[KEYS_MAX] = {0};
	size_t count = 0, cursor = 0;

	for (size_t i = 0; i < model->key_count; i++) {
		assert_ptr_equal(map_get(map, model->keys[i]), model->values[i]);
		count += model->values[i] != NULL;
	}
	assert_int_equal(map->count, count);
	assert_true(map->capacity >= 2 * count);
	for (const char *value; (value = map_next(map, &cursor)); count--) {
		size_t i = (value - (const char *)model->storage) / sizeof(*model->storage);

		assert_ptr_equal(value, model->values[i]);
		assert_false(visited[i]);
		visited[i] = true;
	}
	assert_int_equal(count, 0);
}

/* Phases that mostly add take turns with phases that mostly remove. */
static void change_at_random(struct random *random, struct map_model *model)
{
	struct map map = {0};

	assert_map_equals(&map, model);
	for (size_t step = 0; step < 8 * model->key_count; step++) {
		bool is_filling = step / (2 * model->key_count) % 2 == 0;
		size_t i = random_below(random, model->key_count);

		if (random_one_in(random, 5) != is_filling) {
			model->values[i] = &model->storage[i][random_below(random, 2)];
			assert_true(map_put(&map, model->keys[i], model->values[i]));
		} else {
			model->values[i] = NULL;
			map_remove(&map, model->keys[i]);
		}
		assert_map_equals(&map, model);
	}
	map_finish(&map);
	assert_null(map_get(&map, model->keys[0]));
}

static void any_keys_behave_as_in_the_model(UNUSED void **state)
{
	struct random random = random_start();

	for (int round = 0; round < 40; round++) {
		struct map_model model = {.key_count = 2 + random_magnitude(&random, 9)};
		unsigned shift = random_below(&random, 50);

		/* Keys differ in only a few bits, which may be high ones. The first key is 0. */
		for (size_t i = 1; i < model.key_count; i++)
			model.keys[i] =
				model.keys[i - 1] + ((1 + random_below(&random, 8)) << shift);
		model.keys[model.key_count - 1] = UINT64_MAX;
		change_at_random(&random, &model);
	}
}

/* At any capacity up to 256, these keys start at the last two slots or the first two. */
static void colliding_keys_wrap_round_the_end(UNUSED void **state)
{
	struct random random = random_start();

	for (int round = 0; round < 40; round++) {
		struct map_model model = {.key_count = 1 + random_below(&random, 100)};

		for (size_t i = 0; i < model.key_count; i++) {
			do
				model.keys[i] = random_next(&random);
			while ((hash_mix(model.keys[i]) + 2) % 256 >= 4);
		}
		change_at_random(&random, &model);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_keys_behave_as_in_the_model),
		cmocka_unit_test(colliding_keys_wrap_round_the_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
