#include <errno.h>
#include <stdio.h>

#include "tests/unit/wire.h"

#define STREAMS 7
#define EVENTS 20000

/* Event n has time n + 1, and its number as thread and as text. Neighbours may be swapped. */
static void any_split_into_pieces_gives_every_event_in_order(void **state UNUSED)
{
	struct rig rig = rig_create();
	struct buffer wires[STREAMS] = {0};
	uint64_t seed = 1, seen = 0;
	char text[80];

	for (uint32_t pair = 0; pair < EVENTS; pair += 2) {
		struct buffer *wire = &wires[next_random(&seed) % STREAMS];
		uint32_t swap = next_random(&seed) % 2;

		for (uint32_t i = 0; i < 2; i++) {
			uint32_t n = pair + (i ^ swap);

			snprintf(text, sizeof(text), "%*u", n % 70, n);
			put_text(wire, n + 1, n, text);
		}
	}
	for (size_t i = 0; i < STREAMS; i++) {
		struct stream *stream = rig_add_stream(&rig);

		for (size_t at = 0, size; at < wires[i].size; at += size) {
			size = min_u64(next_random(&seed) % 50, wires[i].size - at);
			assert_int_equal(stream_append(stream, wires[i].bytes + at, size), 0);
		}
		buffer_finish(&wires[i]);
	}
	for (uint64_t before_ns = 1; seen < EVENTS; before_ns += 777) {
		while (merge_next(rig.merge, before_ns, &rig.batch)) {
			event_batch_for_each (event, &rig.batch) {
				int size = snprintf(text, sizeof(text), "%*u", (int)(seen % 70),
						    (unsigned)seen);

				assert_int_equal(event->time_ns, ++seen);
				assert_int_equal(event->size, 4 + size);
				assert_memory_equal(event->payload + 4, text, size);
			}
		}
		assert_int_equal(seen, min_u64(before_ns - 1, EVENTS));
	}
	rig_finish(&rig);
}

/* A stream's offsets count its bytes, so events of one size with equal times take turns. */
static void equal_times_keep_the_order_of_their_offsets(void **state UNUSED)
{
	struct rig rig = rig_create();
	struct stream *streams[] = {rig_add_stream(&rig), rig_add_stream(&rig)};
	struct buffer wires[2] = {0};
	uint32_t seen = 0;

	/* This longer event puts the second stream's offsets just after the first's. */
	put_text(&wires[0], 1, 0, "");
	put_text(&wires[1], 2, 1, "x");
	for (uint32_t n = 2; n < 1000; n++)
		put_text(&wires[n % 2], 3 + n / 7, n, "");
	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(stream_append(streams[i], wires[i].bytes, wires[i].size), 0);
		buffer_finish(&wires[i]);
	}
	while (merge_next(rig.merge, TIME_NEVER, &rig.batch)) {
		event_batch_for_each (event, &rig.batch)
			assert_int_equal(as_text(event).thread, seen++);
	}
	assert_int_equal(seen, 1000);
	rig_finish(&rig);
}

static void a_half_written_event_holds_its_stream_back(void **state UNUSED)
{
	struct rig rig = rig_create();
	struct stream *stream = rig_add_stream(&rig);
	struct buffer wire = {0};

	put_text(&wire, 100, 1, "");
	put_text(&wire, 250, 1, "");
	stream_append(stream, wire.bytes, 18);
	assert_int_equal(stream_unsettled_since(stream), 100);
	stream_append(stream, wire.bytes + 18, 8);
	assert_int_equal(stream_unsettled_since(stream), 250);
	stream_inject(stream, EVENT_NOTICE, 120, "between", 7);
	stream_append(stream, wire.bytes + 26, 6);
	assert_true(stream_unsettled_since(stream) == TIME_NEVER);
	assert_true(merge_next(rig.merge, TIME_NEVER, &rig.batch));
	assert_int_equal(rig.batch.count, 3);
	buffer_finish(&wire);
	rig_finish(&rig);
}

static void garbage_becomes_a_counted_loss(void **state UNUSED)
{
	struct rig rig = rig_create();

	assert_int_equal(stream_append(rig_add_stream(&rig), "garbage", 7), -EBADMSG);
	assert_true(merge_next(rig.merge, TIME_NEVER, &rig.batch));

	const struct event *loss = (const void *)rig.batch.bytes;

	assert_int_equal(loss->type, EVENT_LOST);
	assert_int_equal(load_be64(loss->payload + 14), 7);
	rig_finish(&rig);
}

static void a_header_is_short_until_it_is_whole(void **state UNUSED)
{
	struct rig rig = rig_create();
	struct format *copy = NULL;

	for (size_t size = 0; size < rig.format->header_size; size++)
		assert_int_equal(format_parse(rig.format->header, size, &copy), 0);
	assert_int_equal(format_parse((const uint8_t *)"hdrbx", 5, &copy), -EBADMSG);
	assert_null(copy);
	rig_finish(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_split_into_pieces_gives_every_event_in_order),
		cmocka_unit_test(equal_times_keep_the_order_of_their_offsets),
		cmocka_unit_test(a_half_written_event_holds_its_stream_back),
		cmocka_unit_test(garbage_becomes_a_counted_loss),
		cmocka_unit_test(a_header_is_short_until_it_is_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
