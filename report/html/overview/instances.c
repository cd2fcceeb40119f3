/*
 * A label's slowest span in each cell of time, so that any selection has some to show; which labels
 * are routes, or have sampled states; and the threads of the instances in the totals.
 */
#include <stdlib.h>

#include "report/html/cells.h"
#include "report/html/part.h"

#define LABELS_MAX 512
#define PACKED_BYTES_MAX (128 * 1024)

struct slow_span {
	uint64_t end_ns, length_ns;
	uint64_t thread; /* its key in the threads' table, plus 1; 0 if unknown */
	uint64_t waits_ns[WAITS];
	uint64_t unknown_ns;
	uint64_t has_waits;
	uint64_t sign,
		magnitude; /* of its subscript: 1 for plus, 2 for minus, 0 if it is no number */
};

enum label_trait {
	LABEL_IS_ROUTE = 1 << 0,
	LABEL_IS_NATIVE = 1 << 1,
};

struct instances {
	struct part_input input;
	struct cells by_label[LABELS_MAX];
	struct buffer traits; /* a byte for each label */
	bool are_states_sampled;
};

static void keep_slower(void *earlier, const void *later)
{
	struct slow_span *a = earlier;
	const struct slow_span *b = later;

	if (b->length_ns > a->length_ns)
		*a = *b;
}

static const struct cell_type type = {sizeof(struct slow_span), 256, keep_slower};

static void on_span_ended(void *context, uint64_t now_ns, const struct span_view *span,
			  enum span_end end)
{
	struct instances *instances = context;
	uint32_t index = span->label->index;
	const bool is_route =
		span->request && !(span->request->flags & (REQUEST_MADE | REQUEST_IS_PROCESS));

	if (likely(index < instances->traits.size) ||
	    buffer_extend_to(&instances->traits, index + 1))
		instances->traits.bytes[index] |= (is_route ? LABEL_IS_ROUTE : 0) |
						  (span->thread.native ? LABEL_IS_NATIVE : 0);
	if (index >= LABELS_MAX || end != SPAN_END_STOPPED || !span->has_length ||
	    now_ns < instances->input.opts->from_ns)
		return;

	struct cells *cells = &instances->by_label[index];
	const struct slow_span *rival = cells_last_at(cells, &type, now_ns);

	if (likely(rival && rival->length_ns >= now_ns - span->start_ns))
		return;

	struct slow_span slow = {
		.end_ns = now_ns,
		.length_ns = now_ns - span->start_ns,
		.thread = span->thread.is_unknown
				  ? 0
				  : ((uint64_t)span->thread.native << 32 | span->thread.id) + 1,
		.unknown_ns = span->unknown_ns,
		.has_waits = span->has_waits,
		.sign = span->has_subscript && !span->id_text ? 1 + ((int64_t)span->subscript < 0)
							      : 0,
		.magnitude = (int64_t)span->subscript < 0 ? -span->subscript : span->subscript,
	};

	memcpy(slow.waits_ns, span->waits_ns, sizeof(slow.waits_ns));
	cells_add(cells, &type, &slow);
}

static bool wants(const struct page_opts *opts UNUSED, uint16_t event_type)
{
	return event_type == EVENT_NATIVE_STRETCH || event_type == EVENT_NATIVE_BLOCKED;
}

static void on_sampled_state(void *context, uint64_t now_ns UNUSED,
			     const struct event *event UNUSED)
{
	((struct instances *)context)->are_states_sampled = true;
}

static void put_labels(struct json *json, const char *key, const struct buffer *traits,
		       unsigned trait)
{
	json_begin(json, key, "[");
	for (size_t i = 0; i < traits->size; i++) {
		if (traits->bytes[i] & trait)
			json_figure(json, NULL, i);
	}
	json_end(json, ']');
}

/* The totals name the thread that ended an instance's longest wait, but a link needs its id. */
static int put_threads(struct json *json)
{
	const struct instance_row *row = snapshot_rows(json->snapshot, SNAPSHOT_INSTANCES);
	struct buffer packed = {0};

	for (size_t left = snapshot_count(json->snapshot, SNAPSHOT_INSTANCES); left--; row++)
		PACKED_ADD(&packed, row->start_ns, row->duration_ns,
			   row->thread == FIGURE_NONE ? 0 : row->thread + 1, row->native,
			   row->waker == FIGURE_NONE ? 0 : row->waker + 1);
	return json_packed_finish(json, "threads", &packed);
}

static int instances_write(void *state, struct json *json)
{
	const struct instances *instances = state;
	uint32_t *ranked = analyzer_rank_labels(instances->input.analyzer);
	int size = ranked && !instances->traits.failed ? 0 : -ENOMEM;

	put_labels(json, "routes", &instances->traits, LABEL_IS_ROUTE);
	put_labels(json, "sampled", &instances->traits,
		   instances->are_states_sampled ? LABEL_IS_NATIVE : 0);
	json_begin(json, "labels", "[");
	for (int i = 0, bytes = 0; size >= 0 && ranked[i] != LABEL_NONE && bytes < PACKED_BYTES_MAX;
	     i++) {
		if (ranked[i] >= LABELS_MAX)
			continue;
		json_begin(json, NULL, "{");
		json_figure(json, "key", ranked[i]);
		json_figure(json, "cell", cells_width_ns(&instances->by_label[ranked[i]]));
		size = cells_write(json, "packed", &instances->by_label[ranked[i]], &type);
		json_end(json, '}');
		bytes += size;
	}
	json_end(json, ']');
	free(ranked);
	return size < 0 ? size : put_threads(json);
}

static void instances_finish(void *state)
{
	struct instances *instances = state;

	for (size_t i = 0; i < LABELS_MAX; i++)
		buffer_finish(&instances->by_label[i].items);
	buffer_finish(&instances->traits);
}

const struct page_part instances_part = {
	.name = "instances",
	.state_size = sizeof(struct instances),
	.finish = instances_finish,
	.observer = {.event = on_sampled_state, .span_ended = on_span_ended},
	.wants = wants,
	.write = instances_write,
};
