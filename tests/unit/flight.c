/* A clip of the flight recorder has the latest events, with none missing, whatever comes after. */
#include "live/flight.h"
#include "base/thread.h"
#include "tests/unit/program.h"

#define SIZE_BYTES (1 << 20)
#define CLIPS 12

struct clip_check {
	struct thread thread;
	struct clip clip;
	struct random random;
	const struct event *first, *end; /* what had been fed when it was taken */
};

/* Reads in random steps, on a thread of its own, while the recorder goes round. */
static void check_clip(void *context)
{
	struct clip_check *check = context;
	struct clip_reader *reader = clip_reader_create(&check->clip, true);
	const struct event *next = check->first;
	struct event_batch batch;
	bool has_checkpoint = false;

	while (clip_read(reader, check->clip.start_ns + 1, &batch)) {
		event_batch_for_each (event, &batch)
			has_checkpoint |= event->type == EVENT_CHECKPOINT_END;
	}
	assert_true(has_checkpoint);
	while (next->time_ns <= check->clip.start_ns)
		next = event_next(next);
	while (next < check->end) {
		const uint64_t before_ns = next->time_ns + random_magnitude(&check->random, 30);

		while (clip_read(reader, before_ns, &batch))
			next = program_expect(next, &batch, before_ns);
		assert_true(next == check->end || next->time_ns >= before_ns);
	}
	assert_false(clip_read(reader, TIME_NEVER, &batch));
	clip_reader_destroy(reader);
	clip_finish(&check->clip);
}

static void check_recorder(uint64_t calm)
{
	struct program program = {random_start()};
	struct clip_check checks[CLIPS] = {0};
	struct flight flight = {0};
	struct event_batch batch;
	size_t taken = 0;

	program_run(&program, 600000, calm);

	const struct event_batch all = program_events(&program);
	const struct event *first = (const void *)all.bytes, *fed = first;
	struct merge *merge = program_merge(&program);

	assert_false(analyzer_create(&(struct analyzer_opts){.live = true}, &flight.analyzer) ||
		     event_batch_init(&batch, false));
	flight_resize(&flight, SIZE_BYTES);
	while (fed < event_batch_end(&all) && merge_next(merge, TIME_NEVER, &batch)) {
		flight_feed(&flight, &batch);
		assert_int_equal(analyzer_feed(flight.analyzer, &batch), 0);
		fed = program_expect(fed, &batch, TIME_NEVER);
		if (taken == CLIPS ||
		    (size_t)((const uint8_t *)fed - all.bytes) < all.size / CLIPS * taken)
			continue;

		struct clip_check *check = &checks[taken++];
		const uint64_t from_ns =
			random_below(&program.random, analyzer_now_ns(flight.analyzer));

		*check = (struct clip_check){.random = program.random, first, fed};
		if (taken > 1)
			thread_join(&check[-1].thread);
		assert_int_equal(flight_clip(&flight, from_ns, &check->clip), 0);
		assert_true(check->clip.start_ns <= max_u64(from_ns, flight_since_ns(&flight)));
		assert_int_equal(thread_start(&check->thread, "clip", check_clip, check), 0);
	}
	thread_join(&checks[taken - 1].thread);
	assert_true(taken > CLIPS / 2 && flight.has_wrapped && flight_since_ns(&flight) > 0);
	flight_finish(&flight);
	analyzer_destroy(flight.analyzer);
	event_batch_finish(&batch);
	merge_destroy(merge);
	buffer_finish(&program.events);
}

static void long_runs_come_back_whole(void **state UNUSED)
{
	check_recorder(100000);
}

static void mixed_events_come_back_whole(void **state UNUSED)
{
	check_recorder(3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(long_runs_come_back_whole),
		cmocka_unit_test(mixed_events_come_back_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
