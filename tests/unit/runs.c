/* Runs of native events say the same as the events do, one by one. */
#include "analyzer/analyzer.h"
#include "report/report.h"
#include "tests/unit/program.h"

static const uint64_t calms[] = {1, 4, 300, 100000};

static void the_merge_gives_every_event_in_order_wherever_it_stops(void **state UNUSED)
{
	for (size_t i = 0; i < ARRAY_SIZE(calms); i++) {
		struct program program = {random_start()};
		struct event_batch batch;

		program_run(&program, 50000, calms[i]);

		const struct event_batch all = program_events(&program);
		const struct event *next = (const void *)all.bytes;
		struct merge *merge = program_merge(&program);

		assert_int_equal(event_batch_init(&batch, i % 2), 0);
		while (next < event_batch_end(&all)) {
			const uint64_t before_ns =
				next->time_ns + random_magnitude(&program.random, 30);

			while (merge_next(merge, before_ns, &batch))
				next = program_expect(next, &batch, before_ns);
			assert_true(next == event_batch_end(&all) || next->time_ns >= before_ns);
		}
		assert_false(merge_next(merge, TIME_NEVER, &batch));
		event_batch_finish(&batch);
		merge_destroy(merge);
		buffer_finish(&program.events);
	}
}

static void print_snapshot(void *out, struct snapshot *snapshot)
{
	assert_int_equal(report_json(out, snapshot), 0);
	free(snapshot);
}

/* Every snapshot that an analyzer makes of the program, as JSON. */
static char *analyze(const struct program *program, struct analyzer_opts opts, bool as_runs)
{
	struct merge *merge = program_merge(program);
	struct event_batch batch, all = program_events(program);
	struct analyzer *analyzer;
	struct snapshot *snapshot;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	opts.taker = (struct snapshot_taker){out, .take = print_snapshot};
	assert_false(analyzer_create(&opts, &analyzer) || event_batch_init(&batch, false));
	while (as_runs && merge_next(merge, TIME_NEVER, &batch))
		assert_int_equal(analyzer_feed(analyzer, &batch), 0);
	assert_false((!as_runs && analyzer_feed(analyzer, &all)) || analyzer_end(analyzer));
	for (enum snapshot_scope scope = SCOPE_TOTALS; scope <= SCOPE_VIEW; scope++) {
		assert_int_equal(analyzer_snapshot(analyzer, scope, &snapshot), 0);
		print_snapshot(out, snapshot);
	}
	fclose(out);
	analyzer_destroy(analyzer);
	event_batch_finish(&batch);
	merge_destroy(merge);
	return text;
}

static void the_figures_are_those_of_single_events(void **state UNUSED)
{
	for (size_t i = 0; i < ARRAY_SIZE(calms); i++) {
		struct program program = {random_start()};

		program_run(&program, i ? 100000 : 4000, calms[i]);

		const struct analyzer_opts ways[] = {
			{0},
			{.live = true,
			 .history_ns = 20 * NS_PER_S,
			 .bucket_ns = 100 * NS_PER_MS,
			 .every_ns = NS_PER_S},
			{.from_ns = program.time_ns / 3, .to_ns = program.time_ns / 2},
			{.label_limit = 3},
			{.window = i ? "none" : "c"},
		};

		for (size_t way = 0; way < ARRAY_SIZE(ways); way++) {
			char *expected = analyze(&program, ways[way], false);
			char *actual = analyze(&program, ways[way], true);
			size_t same = 0;

			while (expected[same] && expected[same] == actual[same])
				same++;
			if (expected[same] || actual[same])
				fail_msg("program %zu, way %zu:\n%.300s\n%.300s", i, way,
					 expected + same - min_u64(same, 150),
					 actual + same - min_u64(same, 150));
			assert_non_null(strstr(actual, "\"name\": \"a\""));
			free(expected);
			free(actual);
		}
		buffer_finish(&program.events);
	}
}

static void a_span_of_a_busy_thread_takes_six_bytes(void **state UNUSED)
{
	static struct run_writer writer;

	run_writer_turn(&writer, 7, 0);
	for (uint64_t i = 0; i < 2000; i++)
		run_writer_add(&writer, EVENT_SPAN_BEGIN + i % 2, 255 * i, "\0\0\x1f\xff", 4);
	assert_int_equal(run_writer_take(&writer), sizeof(struct native_run_layout) + 6000);
}

static void entries_that_make_no_sense_count_as_damage(void **state UNUSED)
{
	/* A begin of site 1, and then an end that is cut short, or a run inside the run. */
	static const struct strview cases[] = {{"\x08\0\0\x0d\0\1", 6},
					       {"\x08\0\0\4\0\0\x03\xb6\0\0", 10}};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct buffer events = {0};
		union run_event room;

		event_add(&events, 50, CAP_NONE, PAYLOAD(native_run, 7, 1, cases[i]));

		struct run_reader reader = run_read((const void *)events.bytes);

		assert_int_equal(run_next(&reader, &room)->type, EVENT_SPAN_BEGIN);
		assert_int_equal(run_next(&reader, &room)->type, EVENT_LOST);
		assert_int_equal(as_lost(&room.event).bytes, cases[i].size - 3);
		assert_null(run_next(&reader, &room));
		buffer_finish(&events);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_merge_gives_every_event_in_order_wherever_it_stops),
		cmocka_unit_test(the_figures_are_those_of_single_events),
		cmocka_unit_test(a_span_of_a_busy_thread_takes_six_bytes),
		cmocka_unit_test(entries_that_make_no_sense_count_as_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
