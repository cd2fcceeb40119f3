/* A label's slowest span in each cell of time, so that any selection has some to show. */
#include <stdlib.h>

#include "report/html/cells.h"
#include "report/html/part.h"

#define LABELS_MAX 512
#define PACKED_BYTES_MAX (128 * 1024)

struct slow_span {
	uint64_t end_ns, length_ns;
	uint64_t thread; /* its key in the threads' table, plus 1; 0 if unknown */
	uint64_t subscript;
	uint64_t waits_ns[WAITS];
};

struct instances {
	uint64_t from_ns;
	struct cells by_label[LABELS_MAX];
};

static void keep_slower(void *earlier, const void *later)
{
	struct slow_span *a = earlier;
	const struct slow_span *b = later;

	if (b->length_ns > a->length_ns)
		*a = *b;
}

static void on_span_ended(void *context, uint64_t now_ns, const struct span_view *span,
			  enum span_end end)
{
	static const struct cell_type type = {sizeof(struct slow_span), 256, keep_slower};
	struct instances *instances = context;
	uint32_t index = span->label->index;

	if (index >= LABELS_MAX || end != SPAN_END_STOPPED || now_ns < instances->from_ns)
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
		.subscript = span->subscript,
	};

	memcpy(slow.waits_ns, span->waits_ns, sizeof(slow.waits_ns));
	cells_add(cells, &type, &slow);
}

static void instances_init(void *state, const struct page_opts *opts,
			   struct analyzer *analyzer UNUSED)
{
	((struct instances *)state)->from_ns = opts->from_ns;
}

static int put_label(struct json *json, uint64_t key, const struct cells *cells, size_t *bytes)
{
	const struct slow_span *spans = BUFFER_ITEMS(&cells->items, struct slow_span);
	struct buffer packed = {.failed = cells->items.failed};

	for (size_t i = 0; i < BUFFER_COUNT(&cells->items, struct slow_span); i++) {
		PACKED_ADD(&packed, spans[i].end_ns - (i ? spans[i - 1].end_ns : 0),
			   spans[i].length_ns, spans[i].thread, spans[i].waits_ns[WAIT_RUNNABLE],
			   spans[i].waits_ns[WAIT_GC], spans[i].waits_ns[WAIT_BLOCKED]);
		packed_add_signed(&packed, (int64_t)spans[i].subscript);
	}
	*bytes += packed.size;
	json_begin(json, NULL, "{");
	json_figure(json, "key", key);
	json_figure(json, "cell", cells_width_ns(cells));

	int err = json_packed_finish(json, "packed", &packed);

	json_end(json, '}');
	return err;
}

static int instances_write(void *state, const struct page_opts *opts UNUSED,
			   struct analyzer *analyzer, struct json *json)
{
	const struct instances *instances = state;
	uint32_t *ranked = analyzer_rank_labels(analyzer);
	int err = ranked ? 0 : -ENOMEM;
	size_t bytes = 0;

	json_begin(json, "labels", "[");
	for (size_t i = 0; !err && ranked[i] != LABEL_NONE && bytes < PACKED_BYTES_MAX; i++) {
		if (ranked[i] < LABELS_MAX)
			err = put_label(json, ranked[i], &instances->by_label[ranked[i]], &bytes);
	}
	json_end(json, ']');
	free(ranked);
	return err;
}

static void instances_finish(void *state)
{
	for (size_t i = 0; i < LABELS_MAX; i++)
		buffer_finish(&((struct instances *)state)->by_label[i].items);
}

const struct page_part instances_part = {
	.name = "instances",
	.state_size = sizeof(struct instances),
	.init = instances_init,
	.finish = instances_finish,
	.observer = {.span_ended = on_span_ended},
	.write = instances_write,
};
