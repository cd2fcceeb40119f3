/* Each GC pause or, when there are too many, the longest of those that lie close together. */
#include "report/html/cells.h"
#include "report/html/part.h"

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
	uint64_t from_ns;
	struct cells kept;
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

static void on_pause(void *context, uint64_t now_ns UNUSED, const struct pause_view *pause)
{
	static const struct cell_type type = {sizeof(struct gc_pause), 16384, keep_longer};
	struct pauses *pauses = context;
	struct gc_pause one = {pause->start_ns, pause->end_ns - pause->start_ns, 1, CAUSE_UNKNOWN};

	if (pause->generation >= 0)
		one.cause = CAUSE_GENERATION + pause->generation;
	else if (pause->is_nonmoving_sync)
		one.cause = CAUSE_NONMOVING_SYNC;
	if (pause->end_ns >= pauses->from_ns)
		cells_add(&pauses->kept, &type, &one);
}

static void pauses_init(void *state, const struct page_opts *opts, struct analyzer *analyzer UNUSED)
{
	((struct pauses *)state)->from_ns = opts->from_ns;
}

static int pauses_write(void *state, const struct page_opts *opts UNUSED,
			struct analyzer *analyzer UNUSED, struct json *json)
{
	struct pauses *pauses = state;
	struct buffer packed = {.failed = pauses->kept.items.failed};
	uint64_t before_ns = 0;

	for (size_t i = 0; i < BUFFER_COUNT(&pauses->kept.items, struct gc_pause); i++) {
		const struct gc_pause *pause =
			BUFFER_ITEMS(&pauses->kept.items, struct gc_pause) + i;

		PACKED_ADD(&packed, pause->start_ns - before_ns, pause->length_ns, pause->count,
			   pause->cause);
		before_ns = pause->start_ns;
	}
	json_figure(json, "cell", cells_width_ns(&pauses->kept));
	return json_packed_finish(json, "packed", &packed);
}

static void pauses_finish(void *state)
{
	buffer_finish(&((struct pauses *)state)->kept.items);
}

const struct page_part pauses_part = {
	.name = "pauses",
	.state_size = sizeof(struct pauses),
	.init = pauses_init,
	.finish = pauses_finish,
	.observer = {.pause_completed = on_pause},
	.write = pauses_write,
};
