/* What every view shares: the time axis, and the strip of the whole run above it. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "report/html/part.h"
#include "report/text/describe.h"

#define FULL 1000

/* In thousandths, rounded up. Leaves `sums` zeroed. */
static void put_sums(struct json *json, const char *key, float *sums)
{
	json_begin(json, key, "[");
	for (size_t i = 0; i < json->snapshot->bucket_count; i++) {
		json_figure(json, NULL, sums[i] >= 1 ? FULL : (uint64_t)ceilf(FULL * sums[i]));
		sums[i] = 0;
	}
	json_end(json, ']');
}

/* The share of each bucket in which any span was open. */
static void add_time_in_spans(const struct analyzer *analyzer, const struct snapshot *snapshot,
			      float *sums)
{
	const struct buffer *deltas;
	struct figure_delta delta;

	for (size_t i = 0;
	     i < snapshot->bucket_count && (deltas = analyzer_bucket_deltas(analyzer, i)); i++) {
		const uint64_t from_ns = snapshot->buckets_start_ns + i * snapshot->bucket_ns;
		const uint64_t length_ns =
			min_u64(snapshot->bucket_ns, sub_or_zero(snapshot->end_ns, from_ns));
		uint64_t in_spans_ns = 0;

		for (size_t at = 0; delta_next(deltas, &at, &delta);)
			in_spans_ns += delta.kind == DELTA_RUN ? delta.figures[RUN_IN_SPANS_NS] : 0;
		sums[i] = (float)in_spans_ns / (float)max_u64(length_ns, 1);
	}
}

/* How busy the capabilities were; with none, the share of time in spans. */
static void add_activity(const struct analyzer *analyzer, const struct snapshot *snapshot,
			 float *sums)
{
	const struct cap_row *caps = snapshot_rows(snapshot, SNAPSHOT_CAPS);
	size_t count = snapshot->flags & SNAPSHOT_HAS_SCHEDULER
			       ? snapshot_count(snapshot, SNAPSHOT_CAPS)
			       : 0;

	for (size_t i = 0; i < count; i++)
		snapshot_sum_strip(snapshot, caps[i].strip, 1.0F / count, sums);
	if (!count)
		add_time_in_spans(analyzer, snapshot, sums);
}

static int frame_write(void *state, struct json *json)
{
	const struct page_opts *opts = ((struct part_input *)state)->opts;
	const struct snapshot *snapshot = json->snapshot;
	float *sums = calloc(snapshot->bucket_count + 1, sizeof(*sums));
	struct phrase warning;

	if (!sums)
		return -ENOMEM;
	json_string(json, "title", describe_program(snapshot).text);
	json_string(json, "period", describe_period(snapshot).text);
	json_string(json, "source", opts->source ? opts->source : "");
	json_string(json, "firstView", opts->first_view ? opts->first_view : "");
	json_bool(json, "isHeapProfile", opts->is_heap_profile);
	json_begin(json, "warnings", "[");
	if (opts->cause)
		json_string(json, NULL, opts->cause);
	for (size_t cursor = 0; describe_warning(snapshot, &cursor, &warning);)
		json_string(json, NULL, warning.text);
	json_end(json, ']');
	json_figure(json, "start", opts->first_ns);
	json_figure(json, "end", max_u64(opts->last_ns, opts->first_ns + 1));
	json_figure(json, "unixAtZero", snapshot->unix_ns_at_zero);
	json_figure(json, "bucketsStart", snapshot->buckets_start_ns);
	json_figure(json, "bucket", snapshot->bucket_ns);
	json_bool(json, "knowsBusy",
		  snapshot->flags & SNAPSHOT_HAS_SCHEDULER ||
			  snapshot_count(snapshot, SNAPSHOT_SPANS));
	json_bool(json, "knowsStopped", snapshot->flags & SNAPSHOT_HAS_GC);
	add_activity(((struct part_input *)state)->analyzer, snapshot, sums);
	put_sums(json, "busy", sums);
	snapshot_sum_strip(snapshot, snapshot->gc.strip, 1, sums);
	put_sums(json, "stopped", sums);
	snapshot_sum_strip(snapshot, snapshot->lost_strip, 1, sums);
	put_sums(json, "lost", sums);
	free(sums);
	return 0;
}

const struct page_part frame_part = {"frame", .write = frame_write};
