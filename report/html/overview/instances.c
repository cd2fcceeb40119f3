/* A label's slowest span in each stretch of the run, so that any selection has some to show. */
#include <stdlib.h>

#include "analyzer/state.h"
#include "report/html/cells.h"
#include "report/html/part.h"

#define LABELS_MAX 512
#define PACKED_BYTES_MAX (128 * 1024)

struct slow_span {
	uint64_t end_ns, length_ns;
	uint64_t thread; /* its thread_key() plus 1; 0 if unknown */
	uint64_t subscript;
	uint64_t waits_ns[WAITS];
};

static void keep_slower(void *earlier, const void *later)
{
	struct slow_span *a = earlier;
	const struct slow_span *b = later;

	if (b->length_ns > a->length_ns)
		*a = *b;
}

static void on_span_ended(void *context, const struct analyzer *analyzer, const struct span *span,
			  enum span_end end)
{
	static const struct cell_type type = {sizeof(struct slow_span), 256, keep_slower};
	uint32_t index = span->label->name.index;

	if (index >= LABELS_MAX || end != SPAN_END_STOPPED ||
	    analyzer->now_ns < analyzer->opts.from_ns)
		return;

	struct cells *cells = (struct cells *)context + index;
	const struct slow_span *rival = cells_last_at(cells, &type, analyzer->now_ns);

	if (likely(rival && rival->length_ns >= analyzer->now_ns - span->start_ns))
		return;

	struct slow_span slow = {
		.end_ns = analyzer->now_ns,
		.length_ns = analyzer->now_ns - span->start_ns,
		.thread = span->thread->unknown_thread
				  ? 0
				  : thread_key(span->thread->id, span->thread->native) + 1,
		.subscript = span->subscript,
	};

	memcpy(slow.waits_ns, span->earlier_waits_ns, sizeof(slow.waits_ns));
	cells_add(cells, &type, &slow);
}

static int instances_create(const struct page_opts *opts UNUSED,
			    struct analyzer_opts *analysis UNUSED, struct observer *observer,
			    void **state)
{
	*state = calloc(LABELS_MAX, sizeof(struct cells));
	*observer = (struct observer){*state, .span_ended = on_span_ended};
	return *state ? 0 : -ENOMEM;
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
	struct ranked_row *ranked = tally_rank(&analyzer->totals, DELTA_SPAN, span_total_ns);
	int err = ranked ? 0 : -ENOMEM;
	size_t bytes = 0;

	json_begin(json, "labels", "[");
	for (size_t i = 0; !err && ranked[i].row && bytes < PACKED_BYTES_MAX; i++) {
		uint64_t key = ranked[i].row->key;

		if (key < LABELS_MAX)
			err = put_label(json, key, (struct cells *)state + key, &bytes);
	}
	json_end(json, ']');
	free(ranked);
	return err;
}

static void instances_destroy(void *state)
{
	for (size_t i = 0; i < LABELS_MAX; i++)
		buffer_finish(&((struct cells *)state)[i].items);
	free(state);
}

const struct page_part instances_part = {"instances", instances_create, instances_write,
					 instances_destroy};
