/* Each GC pause or, when there are too many, the longest of those that lie close together. */
#include "report/html/cells.h"
#include "report/html/part.h"

enum {
	CAUSE_UNKNOWN,
	CAUSE_NONMOVING_SYNC,
	CAUSE_GENERATION, /* plus its number */
};

struct gc_pause {
	uint64_t start_ns, length_ns, count, cause;
};

struct pauses {
	struct part_input input;
	struct cells kept;
};

static void keep_longer(void *earlier, const void *later)
{
	struct gc_pause *a = earlier;
	const struct gc_pause *b = later;
	uint64_t count = a->count + b->count;

	if (b->length_ns > a->length_ns)
		*a = *b;
	a->count = count;
}

static const struct cell_type type = {sizeof(struct gc_pause), 16384, keep_longer};

static void on_pause(void *context, uint64_t now_ns UNUSED, const struct pause_view *pause)
{
	struct pauses *pauses = context;
	struct gc_pause one = {pause->requested_ns, pause->end_ns - pause->requested_ns, 1,
			       CAUSE_UNKNOWN};

	if (pause->generation >= 0)
		one.cause = CAUSE_GENERATION + pause->generation;
	else if (pause->is_nonmoving_sync)
		one.cause = CAUSE_NONMOVING_SYNC;
	if (pause->end_ns >= pauses->input.opts->from_ns)
		cells_add(&pauses->kept, &type, &one);
}

static int pauses_write(void *state, struct json *json)
{
	struct pauses *pauses = state;

	json_figure(json, "cell", cells_width_ns(&pauses->kept));
	return cells_write(json, "packed", &pauses->kept, &type) < 0 ? -ENOMEM : 0;
}

static void pauses_finish(void *state)
{
	buffer_finish(&((struct pauses *)state)->kept.items);
}

const struct page_part pauses_part = {
	.name = "pauses",
	.state_size = sizeof(struct pauses),
	.finish = pauses_finish,
	.observer = {.pause_completed = on_pause},
	.write = pauses_write,
};
