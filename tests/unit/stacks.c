/* The walk of a Haskell stack, on memory laid out by hand, and the tally of stacks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "runtime/stacks/haskell_stack.h"
#include "snapshot/stack_tally.h"

#define CHUNKS 4
#define CHUNK_WORDS 512
#define PLAIN_LAYOUT ((struct haskell_layout){72, 48, 24})

enum {
	SMALL = 30,
	UPDATE = 33,
	UNDERFLOW = 35,
	STOP = 36,
	STACK = 53
};

/* Each table is two words, and its code starts after them. */
static uint64_t code[1024][2];
static size_t table_count;
static struct {
	uintptr_t header, words, sp, frames[CHUNK_WORDS];
} chunks[CHUNKS];

static const void *within(const void *start, size_t length, uintptr_t address, size_t size)
{
	return address - (uintptr_t)start < length && size <= (uintptr_t)start + length - address
		       ? (const void *)address
		       : NULL;
}

static const void *read_data(struct haskell_memory *memory UNUSED, uintptr_t address, size_t size)
{
	return within(chunks, sizeof(chunks), address, size);
}

static const void *read_code(struct haskell_memory *memory UNUSED, uintptr_t address, size_t size)
{
	return within(code, sizeof(code), address, size);
}

static struct haskell_memory memory = {read_data, read_data, read_code, CHUNKS};

static uintptr_t table(uint32_t type, size_t payload_words)
{
	code[table_count][0] = payload_words;
	code[table_count][1] = type;
	return (uintptr_t)code[++table_count];
}

static uintptr_t push(size_t chunk, uintptr_t address)
{
	chunks[chunk].sp -= (1 + ((const uint64_t *)address)[-2]) * sizeof(uintptr_t);
	return *(uintptr_t *)chunks[chunk].sp = address;
}

/* Chunk 0 is the oldest. */
static int make_chunks(void **state UNUSED)
{
	table_count = 0;
	memset(chunks, 0, sizeof(chunks));
	for (size_t i = 0; i < CHUNKS; i++) {
		chunks[i].header = table(STACK, 0);
		chunks[i].words = CHUNK_WORDS;
		chunks[i].sp = (uintptr_t)(chunks[i].frames + CHUNK_WORDS);
		push(i, i ? table(UNDERFLOW, 1) : table(STOP, 0));
		if (i)
			chunks[i].frames[CHUNK_WORDS - 1] = (uintptr_t)&chunks[i - 1];
	}
	return 0;
}

static uintptr_t frames[HASKELL_FRAMES_MAX];

static int walk(size_t chunk, enum haskell_start start)
{
	return haskell_walk(&memory, PLAIN_LAYOUT,
			    (struct haskell_chunk){(uintptr_t)chunks[chunk].frames,
						   chunks[chunk].sp,
						   (uintptr_t)(chunks[chunk].frames + CHUNK_WORDS)},
			    start, frames);
}

static void a_walk_crosses_chunks_and_keeps_recursion_once(void **state UNUSED)
{
	const uintptr_t outer = push(0, table(SMALL, 3)), loop = table(SMALL, 1);

	push(0, table(UPDATE, 1));
	for (size_t i = 0; i < 20; i++)
		push(i / 10, loop);

	const uintptr_t expected[] = {push(1, table(SMALL, 0)), loop, outer};

	assert_int_equal(walk(1, START_AT_FRAME), 3);
	assert_memory_equal(frames, expected, sizeof(expected));
}

static void a_frame_that_may_be_stale_is_left_out(void **state UNUSED)
{
	const uintptr_t caller = push(0, table(SMALL, 2));

	push(0, table(SMALL, 1));
	chunks[0].sp -= 3 * sizeof(uintptr_t);
	assert_int_equal(walk(0, START_AT_FRAME), -1);
	assert_int_equal(walk(0, START_NEAR_FRAME), 1);
	assert_int_equal(frames[0], caller);
}

static void frames_that_miss_the_end_give_no_stack(void **state UNUSED)
{
	push(0, table(SMALL, 2));
	code[table_count - 1][0]++;
	push(1, table(SMALL, 0));
	assert_int_equal(walk(1, START_NEAR_FRAME), -1);
}

static void a_deep_stack_keeps_both_ends(void **state UNUSED)
{
	const uintptr_t outermost = push(0, table(SMALL, 0));
	uintptr_t innermost = 0;

	for (size_t i = 0; i < 100 * CHUNKS; i++)
		innermost = push(i / 100, table(SMALL, i % 3));
	assert_int_equal(walk(CHUNKS - 1, START_NEAR_FRAME), HASKELL_FRAMES_MAX);
	assert_int_equal(frames[0], innermost);
	assert_int_equal(frames[HASKELL_INNER_FRAMES], 0);
	assert_int_equal(frames[HASKELL_FRAMES_MAX - 1], outermost);
}

static void damaged_stacks_end_their_walks(void **state)
{
	uint64_t random = 1;

	for (size_t round = 0; round < 5000; round++) {
		make_chunks(state);
		for (size_t i = 0; i < 20 * CHUNKS; i++)
			push(i / 20, table(SMALL, i % 4));
		for (size_t i = 0; i < 4; i++) {
			random = hash_mix(random + round);

			const uintptr_t values[] = {random, random % 64,
						    (uintptr_t)code[random % 99],
						    (uintptr_t)&chunks[random % CHUNKS]};

			chunks[(random >> 8) % CHUNKS]
				.frames[CHUNK_WORDS - 1 - (random >> 16) % 52] =
				values[(random >> 32) % 4];
			code[(random >> 40) % 90][1] = SMALL + (random >> 50) % 7;
		}
		for (int i = walk(CHUNKS - 1, START_NEAR_FRAME); i-- > 0;)
			assert_true(!frames[i] || read_code(NULL, frames[i] - 16, 16));
	}
}

static void a_cycle_is_kept_once(void **state UNUSED)
{
	static const uint32_t pushed[] = {20, 22, 24, 22, 24, 22, 24, 24, 26, 22},
			      kept[] = {20, 22, 24, 26, 22};
	struct sampled_stack stack = {0};

	for (size_t i = 0; i < ARRAY_SIZE(pushed); i++)
		stack_push(&stack, pushed[i]);
	assert_int_equal(stack.depth, ARRAY_SIZE(kept));
	assert_memory_equal(stack.frames, kept, sizeof(kept));
}

/* Half of the samples have one stack, and the others all differ, but for their ten leaves. */
static void a_full_tally_keeps_every_sample_its_span_and_its_leaf(void **state UNUSED)
{
	struct stack_tally tally = {256};
	uint64_t by_leaf[11] = {0};

	for (uint32_t i = 0; i < 20000; i++) {
		struct sampled_stack stack = {1, 10, 1, {span_frame(3)}};

		for (uint32_t depth = 0; depth < 30; depth++)
			stack_push(&stack, function_frame(100 + depth + (i % 2 ? 40 * i : 0)));
		stack_push(&stack, function_frame(20 + (i % 2 ? i / 2 % 10 : 10)));
		stack_tally_add(&tally, &stack);
		assert_true(tally.stacks.count <= 256);
	}

	const struct sampled_stack **ranked = stack_tally_rank(&tally);

	assert_int_equal(ranked[0]->depth, 32);
	for (const struct sampled_stack **next = ranked; *next; next++) {
		const uint32_t leaf = frame_index((*next)->frames[(*next)->depth - 1]);

		assert_int_equal((*next)->frames[0], span_frame(3));
		assert_in_range(leaf, 20, 30);
		by_leaf[leaf - 20] += (*next)->samples;
	}
	for (size_t i = 0; i <= 10; i++)
		assert_int_equal(by_leaf[i], i < 10 ? 1000 : 10000);
	free(ranked);
	stack_tally_finish(&tally);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_walk_crosses_chunks_and_keeps_recursion_once, make_chunks),
		cmocka_unit_test_setup(a_frame_that_may_be_stale_is_left_out, make_chunks),
		cmocka_unit_test_setup(frames_that_miss_the_end_give_no_stack, make_chunks),
		cmocka_unit_test_setup(a_deep_stack_keeps_both_ends, make_chunks),
		cmocka_unit_test(damaged_stacks_end_their_walks),
		cmocka_unit_test(a_cycle_is_kept_once),
		cmocka_unit_test(a_full_tally_keeps_every_sample_its_span_and_its_leaf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
