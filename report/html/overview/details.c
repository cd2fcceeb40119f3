/*
 * Spans ranked by name and detail, as by `totals --by detail`. A second analyzer gets only the
 * events of the spans that can have a detail.
 */
#include <stdlib.h>

#include "report/html/part.h"
#include "snapshot/grouping.h"

#define BATCH_BYTES (64 << 10)
#define ROWS_BYTES (768 << 10)
#define ROW_SYNTAX_BYTES 64

struct longest_span {
	uint64_t start_ns, length_ns, thread;
};

struct details {
	struct part_input input;
	struct analyzer *analyzer; /* made for the first batch */
	struct buffer events;
	size_t event_count;
	struct buffer longest; /* by label */
	bool has_details;
	int error;
};

static void on_span_ended(void *context, uint64_t now_ns, const struct span_view *span,
			  enum span_end end UNUSED)
{
	struct details *details = context;
	const size_t index = span->label->index;

	if (now_ns < details->input.opts->from_ns ||
	    !buffer_extend_to(&details->longest, (index + 1) * sizeof(struct longest_span)))
		return;

	struct longest_span *longest = BUFFER_ITEMS(&details->longest, struct longest_span) + index;

	if (now_ns - span->start_ns >= longest->length_ns)
		*longest = (struct longest_span){span->start_ns, now_ns - span->start_ns,
						 span->thread.id};
}

static void feed_batch(struct details *details)
{
	const struct analyzer_opts opts = {
		.from_ns = details->input.opts->from_ns,
		.to_ns = details->input.opts->to_ns,
		.by_detail = true,
		.observer = {details, .span_ended = on_span_ended},
	};
	const struct event_batch batch = {details->events.bytes, details->events.size,
					  details->event_count};

	if (details->events.failed)
		details->error = -ENOMEM;
	if (!details->error && !details->analyzer)
		details->error = analyzer_create(&opts, &details->analyzer);
	if (!details->error)
		details->error = analyzer_feed(details->analyzer, &batch);
	details->events.size = details->event_count = 0;
}

static bool wants(const struct page_opts *opts UNUSED, uint16_t type)
{
	return type == EVENT_SITE || type == EVENT_DETAILED_BEGIN || type == EVENT_DETAILED_END;
}

static void on_event(void *context, uint64_t now_ns UNUSED, const struct event *event)
{
	struct details *details = context;

	details->has_details |= event->type == EVENT_DETAILED_BEGIN && event_is_whole(event) &&
				as_detailed_begin(event).detail.size;
	event_append(&details->events, *event, event->payload);
	details->event_count++;
	if (details->events.size >= BATCH_BYTES)
		feed_batch(details);
}

static void put_row(struct json *json, struct strview name, const uint64_t *figures,
		    struct longest_span longest)
{
	json_begin(json, NULL, "[");
	json_strview(json, NULL, name);
	json_figure(json, NULL, figures[SPAN_SELF_NS]);
	json_figure(json, NULL, figures[SPAN_TOTAL_NS]);
	json_figure(json, NULL, figures[SPAN_COUNT]);
	json_figure(json, NULL, longest.start_ns);
	json_figure(json, NULL, longest.length_ns);
	json_figure(json, NULL, longest.thread);
	json_end_in_line(json, ']');
}

/* The largest totals first, as far as there is room. No row has more self time than total. */
static int put_rows(const struct details *details, struct json *json)
{
	struct ranked_row *ranked =
		tally_rank(analyzer_totals(details->analyzer), DELTA_SPAN, span_total_ns);
	uint64_t left_out = 0, largest_left_out_ns = 0;
	size_t bytes = 0;

	if (!ranked)
		return -ENOMEM;
	json_begin(json, "rows", "[");
	for (const struct ranked_row *next = ranked; next->row; next++) {
		const struct tally_row *row = next->row;
		const struct strview name = analyzer_label(details->analyzer, row->key)->text;

		bytes += ROW_SYNTAX_BYTES + min_u64(name.size, JSON_STRVIEW_MAX);
		if (bytes <= ROWS_BYTES)
			put_row(json, name, row->figures,
				row->key < BUFFER_COUNT(&details->longest, struct longest_span)
					? BUFFER_ITEMS(&details->longest,
						       struct longest_span)[row->key]
					: (struct longest_span){0});
		else if (!left_out++)
			largest_left_out_ns = row->figures[SPAN_TOTAL_NS];
	}
	json_end(json, ']');
	json_figure(json, "leftOut", left_out);
	json_figure(json, "largestLeftOutNs", largest_left_out_ns);
	free(ranked);
	return 0;
}

static int details_write(void *state, struct json *json)
{
	struct details *details = state;
	struct snapshot *snapshot = NULL;
	struct grouping all = {0};

	if (!details->has_details)
		return 0;
	feed_batch(details);

	int err = details->error ?: analyzer_advance(details->analyzer, json->snapshot->end_ns);

	if (!err)
		err = analyzer_end(details->analyzer);
	if (!err)
		err = analyzer_snapshot(details->analyzer, SCOPE_TOTALS, &snapshot);
	if (!err)
		err = grouping_init(&all, json->snapshot, GROUPING_CATEGORY);
	json_figure(json, "wholeNs", all.whole_ns);
	grouping_finish(&all);
	free(snapshot);
	return err ?: details->longest.failed ? -ENOMEM : put_rows(details, json);
}

static void details_finish(void *state)
{
	struct details *details = state;

	analyzer_destroy(details->analyzer);
	buffer_finish(&details->events);
	buffer_finish(&details->longest);
}

const struct page_part details_part = {
	.name = "details",
	.state_size = sizeof(struct details),
	.finish = details_finish,
	.observer = {.event = on_event},
	.wants = wants,
	.write = details_write,
};
