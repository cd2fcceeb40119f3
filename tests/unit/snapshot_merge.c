/* Several processes' snapshots as one; and as Prometheus counters. */
#include <stdio.h>

#include "analyzer/analyzer.h"
#include "report/prometheus/counters.h"
#include "snapshot/histogram.h"
#include "snapshot/merge.h"
#include "tests/unit/wire.h"

#define WALL_NS UINT64_C(1700000000000000000)

static void put_span(struct buffer *wire, uint64_t start_ns, uint64_t length_ns, const char *name)
{
	char text[64];

	snprintf(text, sizeof(text), "START %s", name);
	put_text(wire, start_ns, 1, text);
	snprintf(text, sizeof(text), "STOP %s", name);
	put_text(wire, start_ns + length_ns, 1, text);
}

/* Of a process that began `born_ns` after WALL_NS. It finishes the wire. */
static struct snapshot *snapshot_of(struct buffer *wire, uint32_t pid, uint64_t born_ns,
				    uint64_t end_ns)
{
	struct analyzer_opts opts = {.live = true,
				     .pid = pid,
				     .unix_ns_at_zero = WALL_NS + born_ns,
				     .history_ns = 100000,
				     .bucket_ns = 1000};
	struct rig rig = rig_create();
	struct analyzer *analyzer;
	struct snapshot *snapshot;

	assert_int_equal(analyzer_create(&opts, &analyzer), 0);
	assert_int_equal(stream_append(rig_add_stream(&rig), wire->bytes, wire->size), 0);
	while (merge_next(rig.merge, end_ns, &rig.batch))
		assert_int_equal(analyzer_feed(analyzer, &rig.batch), 0);
	assert_int_equal(analyzer_advance(analyzer, end_ns), 0);
	assert_int_equal(analyzer_snapshot(analyzer, SCOPE_VIEW, &snapshot), 0);
	analyzer_destroy(analyzer);
	rig_finish(&rig);
	buffer_finish(wire);
	return snapshot;
}

/* It frees the two. */
static struct snapshot *merged(struct snapshot *a, struct snapshot *b)
{
	struct snapshot *sum;

	assert_int_equal(snapshot_merge((const struct snapshot *[]){a, b}, 2, &sum), 0);
	assert_true(snapshot_is_valid(sum, sum->size));
	free(a);
	free(b);
	return sum;
}

static struct span_row *spans_of(struct snapshot *snapshot)
{
	return (struct span_row *)snapshot_rows(snapshot, SNAPSHOT_SPANS);
}

static struct snapshot *one_span(uint32_t pid, uint64_t born_ns, uint64_t length_ns,
				 uint64_t end_ns)
{
	struct buffer wire = {0};

	put_span(&wire, 0, length_ns, "job");
	return snapshot_of(&wire, pid, born_ns, end_ns);
}

static void percentiles_are_those_of_all_the_spans(void **state UNUSED)
{
	struct buffer wires[3] = {0}, all = {0};
	uint64_t seed = 1, now_ns = 0;

	for (size_t i = 0; i < 3000; i++) {
		size_t part = i % 100 ? i % 2 : 2;
		uint64_t length_ns = 1 + next_random(&seed) % (UINT64_C(100) << 3 * part);

		put_span(&wires[part], now_ns, length_ns, "job");
		put_span(&all, now_ns, length_ns, "job");
		now_ns += length_ns + 1;
	}

	struct snapshot *whole = snapshot_of(&all, 9, 0, now_ns);
	struct snapshot *sum = merged(
		merged(snapshot_of(&wires[0], 1, 0, now_ns), snapshot_of(&wires[1], 2, 0, now_ns)),
		snapshot_of(&wires[2], 3, 0, now_ns));
	const struct member_row *members = snapshot_rows(sum, SNAPSHOT_MEMBERS);
	const struct thread_row *threads = snapshot_rows(sum, SNAPSHOT_THREADS);

	assert_int_equal(snapshot_count(sum, SNAPSHOT_SPANS), 1);
	assert_int_equal(spans_of(sum)->count, 3000);
	assert_int_equal(spans_of(sum)->total_ns, spans_of(whole)->total_ns);
	assert_int_equal(spans_of(sum)->p50_ns, spans_of(whole)->p50_ns);
	assert_int_equal(spans_of(sum)->p99_ns, spans_of(whole)->p99_ns);
	assert_int_equal(spans_of(sum)->p999_ns, spans_of(whole)->p999_ns);
	assert_int_equal(spans_of(sum)->max_ns, spans_of(whole)->max_ns);
	assert_int_equal(snapshot_count(sum, SNAPSHOT_MEMBERS), 3);
	assert_int_equal(members[2].pid, 3);
	assert_int_equal(members[2].span_count, 30);
	assert_int_equal(snapshot_count(sum, SNAPSHOT_THREADS), 3);
	assert_int_equal(threads[0].pid, 2);
	assert_int_equal(1 << threads[1].pid | 1 << threads[2].pid, 1 << 1 | 1 << 3);
	free(whole);
	free(sum);
}

static void buckets_line_up_by_the_wall_clock(void **state UNUSED)
{
	/* One is busy from 0 to 1000. The other is born at 2500, and is busy until 3500. */
	struct snapshot *sum = merged(one_span(2, 2500, 1000, 1500), one_span(1, 0, 1000, 4000));
	const float *strip = snapshot_strip(sum, spans_of(sum)->strip);
	static const float shares[] = {1, 0, 500.0f / 1500, 500.0f / 2000};

	assert_int_equal(sum->unix_ns_at_zero, WALL_NS);
	assert_int_equal(sum->start_ns, 0);
	assert_int_equal(sum->end_ns, 4000);
	assert_int_equal(snapshot_process_ns(sum), 5500);
	assert_int_equal(sum->bucket_count, 4);
	for (size_t i = 0; i < 4; i++)
		assert_float_equal(strip[i], shares[i], 1e-6);
	free(sum);
}

static void an_unknown_figure_never_counts_as_a_number(void **state UNUSED)
{
	struct snapshot *a = one_span(1, 0, 10, 100), *b = one_span(2, 0, 30, 100);

	a->heap.live_bytes = 700;
	spans_of(a)->run_ns = 10;

	struct snapshot *sum = merged(a, b);

	assert_int_equal(sum->heap.live_bytes, 700);
	assert_int_equal(sum->heap.size_bytes, FIGURE_NONE);
	assert_int_equal(sum->gc.max_pause_ns, FIGURE_NONE);
	assert_int_equal(spans_of(sum)->run_ns, FIGURE_NONE);
	assert_int_equal(spans_of(sum)->total_ns, 40);
	free(sum);
}

static void bins_that_make_no_sense_are_not_read(void **state UNUSED)
{
	struct snapshot *snapshot = one_span(1, 0, 5000, 9000);
	struct bins_ref bins = spans_of(snapshot)->duration_bins;
	struct bin_reader reader = histogram_read(snapshot, bins);

	assert_true(histogram_read_next(&reader));
	assert_int_equal(reader.bin, histogram_bin(5000));
	reader = histogram_read(snapshot, (struct bins_ref){bins.at, UINT32_MAX});
	assert_false(histogram_read_next(&reader));
	memset((char *)snapshot_rows(snapshot, SNAPSHOT_BINS) + bins.at, 0xff, bins.size);
	reader = histogram_read(snapshot, bins);
	assert_false(histogram_read_next(&reader));
	free(snapshot);
}

static void rows_that_share_what_they_name_are_refused(void **state UNUSED)
{
	struct buffer wire = {0};

	put_span(&wire, 0, 500, "a name that is longer than all the other text");
	put_span(&wire, 600, 10, "b");
	put_span(&wire, 700, 10, "a name that is longer than all the other text");

	struct snapshot *snapshot = snapshot_of(&wire, 1, 0, 9000);
	struct span_row *spans = spans_of(snapshot), sound = spans[1];

	assert_true(snapshot_is_valid(snapshot, snapshot->size));
	spans[1].name = spans[0].name;
	assert_false(snapshot_is_valid(snapshot, snapshot->size));
	spans[1] = sound;
	spans[1].instances = spans[0].instances;
	assert_false(snapshot_is_valid(snapshot, snapshot->size));
	free(snapshot);
}

static void the_metrics_bucket_bounds_are_exact(void **state UNUSED)
{
	struct target_counters counters;

	target_counters_init(&counters, "service", 8);
	for (size_t i = 0; i + 1 < METRIC_BUCKETS; i++) {
		for (uint64_t over_ns = 0; over_ns < 2; over_ns++) {
			uint64_t length_ns = metric_bucket_bound_ns(i) + over_ns;
			struct snapshot *snapshot = one_span(1, 0, length_ns, length_ns + 1);
			const struct span_counters *job;

			assert_int_equal(target_counters_add(&counters, NULL, snapshot), 0);
			job = (struct span_counters *)names_at(&counters.spans, 0);
			assert_int_equal(job->durations.counts[i], i ? 2 : 1);
			assert_int_equal(job->durations.counts[i + 1], over_ns);
			free(snapshot);
		}
	}
	target_counters_finish(&counters);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_are_those_of_all_the_spans),
		cmocka_unit_test(buckets_line_up_by_the_wall_clock),
		cmocka_unit_test(an_unknown_figure_never_counts_as_a_number),
		cmocka_unit_test(bins_that_make_no_sense_are_not_read),
		cmocka_unit_test(rows_that_share_what_they_name_are_refused),
		cmocka_unit_test(the_metrics_bucket_bounds_are_exact),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
