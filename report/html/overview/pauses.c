/* Each GC pause or, when there are too many, the longest of those that lie close together. */
#include <stdlib.h>

#include "analyzer/state.h"
#include "report/html/cells.h"
#include "report/html/part.h"

#define GENERATION_AT 4 /* in EVENT_GC_STATS */

enum {
	CAUSE_UNKNOWN,
	CAUSE_NONMOVING_SYNC,
	CAUSE_GENERATION, /* plus its number */
};

struct gc_pause {
	uint64_t start_ns, length_ns;
	uint32_t count, cause;
};

struct pauses {
	struct cells kept;
	struct gc_pause latest; /* its generation may be told after its end */
};

static void keep_longer(void *earlier, const void *later)
{
	struct gc_pause *a = earlier;
	const struct gc_pause *b = later;
	uint32_t count = a->count + b->count;

	if (b->length_ns > a->length_ns)
		*a = *b;
	a->count = count;
}

static void keep_latest(struct pauses *pauses)
{
	static const struct cell_type type = {sizeof(struct gc_pause), 16384, keep_longer};

	if (pauses->latest.count)
		cells_add(&pauses->kept, &type, &pauses->latest);
	pauses->latest = (struct gc_pause){0};
}

static void on_pause(void *context, const struct analyzer *analyzer, bool paused)
{
	struct pauses *pauses = context;

	if (paused) {
		keep_latest(pauses);
		return;
	}
	pauses->latest.start_ns = analyzer->pause_start_ns;
	pauses->latest.length_ns = analyzer->now_ns - analyzer->pause_start_ns;
	pauses->latest.count = analyzer->now_ns >= analyzer->opts.from_ns;
}

static bool wants(const struct page_opts *opts UNUSED, uint16_t type)
{
	return type == EVENT_GC_STATS || type == EVENT_CONC_SYNC_END;
}

static void on_event(void *context, const struct analyzer *analyzer UNUSED,
		     const struct event *event)
{
	struct gc_pause *latest = &((struct pauses *)context)->latest;

	if (event->type == EVENT_CONC_SYNC_END)
		latest->cause = max_u64(latest->cause, CAUSE_NONMOVING_SYNC);
	else if (event->size >= GENERATION_AT + 2)
		latest->cause = max_u64(latest->cause, CAUSE_GENERATION + load_be16(event->payload +
										    GENERATION_AT));
}

static int pauses_create(const struct page_opts *opts UNUSED, struct analyzer_opts *analysis UNUSED,
			 struct observer *observer, void **state)
{
	*state = calloc(1, sizeof(struct pauses));
	*observer = (struct observer){*state, on_event, .pause_changed = on_pause};
	return *state ? 0 : -ENOMEM;
}

static int pauses_write(void *state, const struct page_opts *opts UNUSED,
			struct analyzer *analyzer UNUSED, struct json *json)
{
	struct pauses *pauses = state;
	struct buffer packed = {0};
	uint64_t before_ns = 0;

	keep_latest(pauses);
	for (size_t i = 0; i < BUFFER_COUNT(&pauses->kept.items, struct gc_pause); i++) {
		const struct gc_pause *pause =
			BUFFER_ITEMS(&pauses->kept.items, struct gc_pause) + i;

		PACKED_ADD(&packed, pause->start_ns - before_ns, pause->length_ns, pause->count,
			   pause->cause);
		before_ns = pause->start_ns;
	}
	json_figure(json, "cell", cells_width_ns(&pauses->kept));
	return json_packed_finish(json, "packed", &packed) || pauses->kept.items.failed ? -ENOMEM
											: 0;
}

static void pauses_destroy(void *state)
{
	buffer_finish(&((struct pauses *)state)->kept.items);
	free(state);
}

const struct page_part pauses_part = {"pauses", pauses_create, pauses_write, pauses_destroy, wants};
