#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "eventlog/packing.h"
#include "tests/unit/random.h"

#define ROOM (68 * 1024)

/* Returns the packed size. Blocks are as small as the recorder's. */
static size_t round_trip(struct buffer *events)
{
	static struct packing in, out;
	struct event *taken = malloc(event_stride(EVENT_PAYLOAD_MAX));
	uint8_t *block = malloc(ROOM);
	size_t size = 0;

	in = out = (struct packing){0};
	buffer_reserve(events, EVENT_OVERREAD);

	struct event_batch left = {events->bytes, events->size};
	const struct event *expected = (void *)events->bytes;

	while (left.size) {
		const uint8_t *end = packing_put(&in, &left, block, block + ROOM);

		for (const uint8_t *at = block; at < end; expected = event_next(expected)) {
			assert_int_equal(packing_next_ns(&out, at), expected->time_ns);
			at = packing_take(&out, at, taken);
			assert_memory_equal(taken, expected, sizeof(*taken) + expected->size);
		}
		assert_ptr_equal(expected, left.bytes);
		size += end - block;
	}
	free(block);
	free(taken);
	buffer_finish(events);
	return size;
}

static void any_event_comes_back_as_it_was(void **state UNUSED)
{
	struct buffer events = {0};
	struct random random = random_start();
	uint64_t time_ns = 0;

	for (int i = 0; i < 300000; i++) {
		size_t size = !random_below(&random, 20000) ? EVENT_PAYLOAD_MAX
			      : random_below(&random, 2)    ? 8
							    : random_below(&random, 70);

		time_ns += random_below(&random, UINT64_C(1) << (random_below(&random, 50)
									 ? random_below(&random, 21)
									 : 40));

		uint8_t *payload = event_append(&events,
						(struct event){time_ns, random_below(&random, 2),
							       random_below(&random, 2), size},
						NULL);

		for (size_t at = 0; at < ((size + 7) & ~7u); at++)
			payload[at] = at >= size || !random_below(&random, 20)
					      ? random_below(&random, 256)
					      : 0;
	}
	round_trip(&events);
}

static void a_repeated_event_takes_three_bytes(void **state UNUSED)
{
	struct buffer events = {0};

	for (uint64_t i = 0; i < 100000; i++)
		event_append(&events, (struct event){i * 50, EVENT_SPAN_BEGIN + i % 2, CAP_NONE, 8},
			     "thrdsite");
	assert_in_range(round_trip(&events), 300000, 300100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_event_comes_back_as_it_was),
		cmocka_unit_test(a_repeated_event_takes_three_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
