/* The analyzer over time: its history, periods and windows, and its memory. */
#include <malloc.h>
#include <stdio.h>

#include "analyzer/analyzer.h"
#include "tests/unit/random.h"
#include "tests/unit/wire.h"

struct rolling_test {
	struct rig rig;
	struct stream *stream;
	struct analyzer *analyzer;
	struct buffer wire;
	struct snapshot *taken[8];
	size_t taken_count;
};

static void take(void *context, struct snapshot *snapshot)
{
	struct rolling_test *run = context;

	assert_true(run->taken_count < ARRAY_SIZE(run->taken));
	run->taken[run->taken_count++] = snapshot;
}

static void run_init(struct rolling_test *run, struct analyzer_opts opts)
{
	*run = (struct rolling_test){.rig = rig_create()};
	run->stream = rig_add_stream(&run->rig);
	opts.live = true;
	opts.taker = (struct snapshot_taker){.context = run, .take = take};
	assert_int_equal(analyzer_create(&opts, &run->analyzer), 0);
}

static void run_until(struct rolling_test *run, uint64_t time_ns)
{
	assert_int_equal(stream_append(run->stream, run->wire.bytes, run->wire.size), 0);
	run->wire.size = 0;
	while (merge_next(run->rig.merge, time_ns, &run->rig.batch))
		assert_int_equal(analyzer_feed(run->analyzer, &run->rig.batch), 0);
	assert_int_equal(analyzer_advance(run->analyzer, time_ns), 0);
}

static struct snapshot *run_snapshot(struct rolling_test *run, enum snapshot_scope scope)
{
	struct snapshot *snapshot;

	assert_int_equal(analyzer_snapshot(run->analyzer, scope, &snapshot), 0);
	assert_true(snapshot_is_valid(snapshot, snapshot->size));
	take(run, snapshot);
	return snapshot;
}

static void run_finish(struct rolling_test *run)
{
	for (size_t i = 0; i < run->taken_count; i++)
		free(run->taken[i]);
	buffer_finish(&run->wire);
	analyzer_destroy(run->analyzer);
	rig_finish(&run->rig);
}

static const struct span_row *span_named(const struct snapshot *snapshot, const char *name)
{
	const struct span_row *rows = snapshot_rows(snapshot, SNAPSHOT_SPANS);

	for (size_t i = 0; i < snapshot_count(snapshot, SNAPSHOT_SPANS); i++) {
		if (!strcmp(snapshot_text(snapshot, rows[i].name), name))
			return &rows[i];
	}
	fail_msg("no span %s", name);
	abort();
}

static void a_span_across_three_periods_adds_up_to_the_whole(void **state UNUSED)
{
	static const uint64_t parts_ns[] = {700, 1000, 400};
	struct rolling_test run;

	run_init(&run, (struct analyzer_opts){.every_ns = 1000, .bucket_ns = 100});
	put_text(&run.wire, 300, 1, "START job");
	put_text(&run.wire, 2400, 1, "STOP job");
	run_until(&run, 3000);
	assert_int_equal(run.taken_count, 3);
	for (size_t i = 0; i < 3; i++) {
		const struct span_row *job = span_named(run.taken[i], "job");

		assert_int_equal(run.taken[i]->start_ns, 1000 * i);
		assert_int_equal(run.taken[i]->bucket_count, 10);
		assert_int_equal(job->total_ns, parts_ns[i]);
		assert_int_equal(job->count, i == 2);
		assert_int_equal(job->open, i != 2);
	}
	assert_int_equal(span_named(run.taken[2], "job")->p50_ns, 2100);
	run_finish(&run);
}

static void the_history_forgets_and_a_stuck_span_still_shows(void **state UNUSED)
{
	struct rolling_test run;

	run_init(&run, (struct analyzer_opts){.history_ns = 1000, .bucket_ns = 100});
	put_text(&run.wire, 10, 1, "START stuck");
	put_text(&run.wire, 20, 2, "START job");
	put_text(&run.wire, 30, 2, "STOP job");
	put_text(&run.wire, 4250, 2, "START job");
	put_text(&run.wire, 4400, 2, "STOP job");
	run_until(&run, 5050);

	const struct snapshot *history = run_snapshot(&run, SCOPE_HISTORY);
	const float *job = snapshot_strip(history, span_named(history, "job")->strip);
	const float *stuck = snapshot_strip(history, span_named(history, "stuck")->strip);

	assert_int_equal(history->start_ns, 4000);
	assert_int_equal(history->bucket_count, 11);
	assert_int_equal(span_named(history, "stuck")->total_ns, 1050);
	assert_int_equal(span_named(history, "job")->count, 1);
	for (size_t i = 0; i < 11; i++) {
		assert_float_equal(stuck[i], 1, 1e-6);
		assert_float_equal(job[i], i == 2 ? 0.5 : i == 3, 1e-6);
	}
	assert_int_equal(span_named(run_snapshot(&run, SCOPE_TOTALS), "job")->total_ns, 160);
	run_finish(&run);
}

static void a_leap_of_years_takes_no_longer_than_the_history(void **state UNUSED)
{
	const uint64_t leap_ns = 3000 * UINT64_C(86400) * NS_PER_S;
	struct rolling_test run;

	run_init(&run, (struct analyzer_opts){.history_ns = 1000, .bucket_ns = 100});
	put_text(&run.wire, 10, 1, "START stuck");
	run_until(&run, leap_ns + 50);

	const struct snapshot *history = run_snapshot(&run, SCOPE_HISTORY);

	assert_int_equal(history->start_ns, leap_ns - 1000);
	assert_int_equal(history->bucket_count, 11);
	assert_int_equal(span_named(history, "stuck")->total_ns, 1050);
	run_finish(&run);
}

static void a_long_silence_is_one_period(void **state UNUSED)
{
	struct rolling_test run;

	run_init(&run, (struct analyzer_opts){.every_ns = 1000, .bucket_ns = 100});
	put_text(&run.wire, 300, 1, "START job");
	put_text(&run.wire, NS_PER_S + 400, 1, "STOP job");
	run_until(&run, NS_PER_S + 1000);
	assert_int_equal(run.taken_count, 3);
	assert_int_equal(span_named(run.taken[0], "job")->total_ns, 700);
	assert_int_equal(span_named(run.taken[1], "job")->total_ns, NS_PER_S - 1000);
	assert_int_equal(span_named(run.taken[2], "job")->total_ns, 400);
	run_finish(&run);
}

static void a_history_of_too_many_buckets_gets_longer_ones(void **state UNUSED)
{
	struct rolling_test run;

	run_init(&run, (struct analyzer_opts){.history_ns = 2500000, .bucket_ns = 100});
	put_text(&run.wire, 10, 1, "START stuck");
	run_until(&run, 2400000);

	const struct snapshot *history = run_snapshot(&run, SCOPE_HISTORY);

	assert_int_equal(history->bucket_ns, 300);
	assert_int_equal(history->bucket_count, 8000);
	assert_int_equal(span_named(history, "stuck")->total_ns, 2399990);
	run_finish(&run);
}

static void a_window_has_the_edges_of_its_span(void **state UNUSED)
{
	struct rolling_test run;

	run_init(&run, (struct analyzer_opts){.window = "round"});
	put_text(&run.wire, 50, 2, "START job");
	put_text(&run.wire, 100, 1, "START 1 round");
	put_text(&run.wire, 3 * NS_PER_S, 1, "STOP 1 round");
	put_text(&run.wire, 4 * NS_PER_S, 1, "START 2 round");
	run_until(&run, 5 * NS_PER_S);
	assert_int_equal(analyzer_end(run.analyzer), 0);
	assert_int_equal(run.taken_count, 2);
	assert_int_equal(run.taken[0]->start_ns, 100);
	assert_in_range(run.taken[0]->bucket_count, 128, 256);
	assert_int_equal(span_named(run.taken[0], "job")->total_ns, 3 * NS_PER_S - 100);
	assert_int_equal(span_named(run.taken[0], "round")->count, 1);
	assert_int_equal(span_named(run.taken[1], "round")->total_ns, NS_PER_S);
	run_finish(&run);
}

static void a_heavy_history_gets_coarser_and_stays_exact(void **state UNUSED)
{
	struct rolling_test run;
	char text[32];

	run_init(&run, (struct analyzer_opts){.history_ns = 120000000, .bucket_ns = 1000000});
	for (uint64_t bucket = 0; bucket < 120; bucket++) {
		for (uint64_t n = 0; n < 8000; n++) {
			snprintf(text, sizeof(text), "%s n%u", n % 2 ? "STOP" : "START",
				 (unsigned)n / 2);
			put_text(&run.wire, bucket * 1000000 + n * 100, 1, text);
		}
		run_until(&run, (bucket + 1) * 1000000 - 1);
	}

	const struct snapshot *history = run_snapshot(&run, SCOPE_HISTORY);
	const struct span_row *row = span_named(history, "n7");

	assert_int_equal(row->count, 120);
	assert_int_equal(row->total_ns, 12000);
	for (size_t i = 0; i < 120; i++)
		assert_float_equal(snapshot_strip(history, row->strip)[i], 1e-4, 1e-7);
	run_finish(&run);
}

/* Checks the instances of one role against `lengths`, which it sorts. */
static void check_slowest(const struct snapshot *view, enum instance_role role, uint64_t *lengths,
			  size_t count)
{
	size_t found, seen = 0;
	const struct instance_row *rows = snapshot_range(
		view, SNAPSHOT_INSTANCES, span_named(view, "job")->instances, &found);

	for (size_t i = 0; i < found; i++) {
		uint64_t *longest = lengths + seen;

		if (!(rows[i].roles & role))
			continue;
		for (size_t j = seen; j < count; j++)
			longest = lengths[j] > *longest ? lengths + j : longest;
		assert_int_equal(rows[i].duration_ns, *longest);
		*longest = lengths[seen++];
	}
	assert_int_equal(seen, SLOWEST_KEPT);
}

static void the_history_keeps_its_own_slowest_as_older_ones_leave(void **state UNUSED)
{
	enum {
		EACH = 40,
		HISTORY = 50,
		BUCKETS = 400
	};
	static uint64_t lengths[BUCKETS * EACH];
	uint64_t seed = 5;
	struct rolling_test run;

	run_init(&run, (struct analyzer_opts){.history_ns = HISTORY * EACH * NS_PER_MS,
					      .bucket_ns = EACH * NS_PER_MS});
	for (size_t n = 0; n < ARRAY_SIZE(lengths); n++) {
		lengths[n] = next_random(&seed) % (NS_PER_MS - 30 * n);
		put_text(&run.wire, n * NS_PER_MS, 1, "START job");
		put_text(&run.wire, n * NS_PER_MS + lengths[n], 1, "STOP job");
	}
	run_until(&run, ARRAY_SIZE(lengths) * NS_PER_MS);

	const struct snapshot *view = run_snapshot(&run, SCOPE_VIEW);

	check_slowest(view, INSTANCE_RECENT, lengths + (BUCKETS - HISTORY) * EACH, HISTORY * EACH);
	check_slowest(view, INSTANCE_SLOWEST, lengths, (BUCKETS - HISTORY) * EACH);
	run_finish(&run);
}

static void totals_since_a_time_have_every_count_and_only_the_later_instances(void **state UNUSED)
{
	struct rolling_test run;
	struct snapshot *totals;
	size_t count;

	run_init(&run, (struct analyzer_opts){0});
	put_text(&run.wire, 100, 1, "START job");
	put_text(&run.wire, 900, 1, "STOP job");
	put_text(&run.wire, 950, 1, "START job");
	put_text(&run.wire, 1010, 1, "STOP job");
	run_until(&run, 2000);
	assert_int_equal(analyzer_snapshot_since(run.analyzer, 1000, &totals), 0);
	take(&run, totals);

	const struct span_row *job = span_named(totals, "job");
	const struct instance_row *later =
		snapshot_range(totals, SNAPSHOT_INSTANCES, job->instances, &count);

	assert_int_equal(job->count, 2);
	assert_int_equal(job->total_ns, 860);
	assert_int_equal(count, 1);
	assert_int_equal(later->start_ns, 950);
	run_finish(&run);
}

static size_t serve(struct rolling_test *run, uint32_t first, uint32_t end)
{
	uint8_t finish[WIRE_FIXED_HEAD + 4];
	char text[32];

	for (uint32_t n = first; n < end; n++) {
		uint64_t time_ns = n * UINT64_C(10000);

		snprintf(text, sizeof(text), "START %u request", n);
		put_text(&run->wire, time_ns, n, text);
		snprintf(text, sizeof(text), "STOP %u request", n);
		put_text(&run->wire, time_ns + 1000 + n % 5000, n, text);
		store_be32(wire_put_fixed(finish, EVENT_NATIVE_THREAD_END, time_ns + 9000), n);
		buffer_append(&run->wire, finish, sizeof(finish));
		if (n % 1000 == 999)
			run_until(run, time_ns + 10000);
	}

	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static void memory_is_flat_with_a_new_thread_and_subscript_for_each_request(void **state UNUSED)
{
	struct rolling_test run;

	run_init(&run, (struct analyzer_opts){.history_ns = NS_PER_S, .bucket_ns = NS_PER_S / 10});

	size_t early = serve(&run, 0, 200000), late = serve(&run, 200000, 1000000);
	const struct snapshot *totals = run_snapshot(&run, SCOPE_TOTALS);
	const struct thread_row *threads = snapshot_rows(totals, SNAPSHOT_THREADS);
	size_t named = snapshot_count(totals, SNAPSHOT_THREADS) - 1;

	assert_true(late <= early + 65536);
	assert_int_equal(span_named(totals, "request")->count, 1000000);
	assert_int_equal(named + threads[named].folded, 1000000);
	assert_int_equal(threads[0].span_ns, 5999);
	run_finish(&run);
}

static void put_native(struct buffer *wire, uint16_t type, uint64_t time_ns, uint32_t thread,
		       uint32_t site)
{
	uint8_t event[WIRE_FIXED_HEAD + 8];

	store_be32(store_be32(wire_put_fixed(event, type, time_ns), thread), site);
	buffer_append(wire, event, sizeof(event));
}

static void a_folded_span_can_be_abandoned_once_its_site_has_a_name(void **state UNUSED)
{
	const uint32_t last = 5000; /* more sites than there are names */
	struct rolling_test run;

	run_init(&run, (struct analyzer_opts){0});
	for (uint32_t site = 1; site <= last; site++) {
		put_native(&run.wire, EVENT_SPAN_BEGIN, site, 7, site);
		put_native(&run.wire, EVENT_SPAN_END, site, 7, site);
	}
	put_native(&run.wire, EVENT_SPAN_BEGIN, last, 7, last);
	put_native(&run.wire, EVENT_SPAN_BEGIN, last, 8, last);
	put_native(&run.wire, EVENT_SPAN_END, NS_PER_S, 8, last);
	put_native(&run.wire, EVENT_SPAN_ABANDON, NS_PER_S, 7, last);
	run_until(&run, 2 * NS_PER_S);

	const struct span_row *others =
		span_named(run_snapshot(&run, SCOPE_TOTALS), "(other names)");

	assert_int_equal(others->open, 0);
	assert_int_equal(others->abandoned, 1);
	run_finish(&run);
}

static void ignore_span(void *context UNUSED, uint64_t now_ns UNUSED,
			const struct span_view *span UNUSED)
{
}

/* Threads on two capabilities that start and stop spans, block, wake each other and collect. */
static void add_random_haskell_events(struct buffer *events)
{
	static const char *const names[] = {"a",
					    "b",
					    "7 a",
					    "12345678 b",
					    "7\ta",
					    "-3 c",
					    "0 a",
					    "9",
					    "a name of exactly 24 b..",
					    "a name that is longer than that"};
	struct random random = random_start();
	uint32_t running[2] = {0};
	char text[64];

	for (uint64_t time_ns = 1; time_ns < 20000000; time_ns += random_below(&random, 400)) {
		uint16_t cap = random_below(&random, 2);
		uint32_t thread = 1 + cap + 2 * random_below(&random, 3);
		uint64_t choice = random_below(&random, 20);
		int size = snprintf(text, sizeof(text), "%s %s", choice % 3 ? "STOP" : "START",
				    names[random_below(&random, ARRAY_SIZE(names))]);

		if (choice == 0)
			event_add(events, time_ns, cap, PAYLOAD(run_thread, running[cap] = thread));
		else if (choice == 1 && running[cap] && random_one_in(&random, 2))
			event_add(events, time_ns, cap,
				  PAYLOAD(stop_thread, running[cap], STOP_MVAR));
		else if (choice == 2)
			event_add(events, time_ns, !cap, PAYLOAD(thread_wakeup, thread));
		else if (choice == 3 && random_one_in(&random, 20))
			event_add(events, time_ns, cap, PAYLOAD(gc_start, ));
		else
			event_add(events, time_ns, cap, PAYLOAD(user_message, {text, size}));
	}
}

/* With an observer of spans, no span takes the short path. */
static void the_short_path_of_spans_gives_the_same_snapshot(void **state UNUSED)
{
	struct rolling_test runs[2];
	struct snapshot *snapshots[2];
	struct buffer events = {0};

	add_random_haskell_events(&events);
	for (size_t i = 0; i < 2; i++) {
		run_init(&runs[i],
			 (struct analyzer_opts){.picture = true,
						.observer.span_opened = i ? ignore_span : NULL});
		assert_int_equal(analyzer_feed(runs[i].analyzer,
					       &(struct event_batch){events.bytes, events.size}),
				 0);
		snapshots[i] = run_snapshot(&runs[i], SCOPE_VIEW);
	}
	assert_true(span_named(snapshots[0], "a")->count > 1000);
	assert_true(span_named(snapshots[0], "b")->blocked_ns > 0);
	assert_int_equal(snapshot_count(snapshots[0], SNAPSHOT_SPANS), 6);
	for (size_t i = 0; i < 2; i++) {
		enum snapshot_table table = i ? SNAPSHOT_INNER : SNAPSHOT_SPANS;
		size_t count = snapshot_count(snapshots[0], table);

		assert_int_equal(snapshot_count(snapshots[1], table), count);
		assert_memory_equal(snapshot_rows(snapshots[0], table),
				    snapshot_rows(snapshots[1], table),
				    count * snapshot_row_size(table));
	}
	run_finish(&runs[0]);
	run_finish(&runs[1]);
	buffer_finish(&events);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_span_across_three_periods_adds_up_to_the_whole),
		cmocka_unit_test(the_history_forgets_and_a_stuck_span_still_shows),
		cmocka_unit_test(a_leap_of_years_takes_no_longer_than_the_history),
		cmocka_unit_test(a_long_silence_is_one_period),
		cmocka_unit_test(a_history_of_too_many_buckets_gets_longer_ones),
		cmocka_unit_test(a_window_has_the_edges_of_its_span),
		cmocka_unit_test(the_history_keeps_its_own_slowest_as_older_ones_leave),
		cmocka_unit_test(totals_since_a_time_have_every_count_and_only_the_later_instances),
		cmocka_unit_test(a_heavy_history_gets_coarser_and_stays_exact),
		cmocka_unit_test(a_folded_span_can_be_abandoned_once_its_site_has_a_name),
		cmocka_unit_test(the_short_path_of_spans_gives_the_same_snapshot),
		cmocka_unit_test(memory_is_flat_with_a_new_thread_and_subscript_for_each_request),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
