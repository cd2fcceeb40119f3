/* The non-moving collector: its phases, and its census of each size of block. */
#include "report/html/cells.h"
#include "report/html/part.h"

#define PHASES 3 /* mark, sync and sweep, in the order of their events */
#define BLOCK_SIZES_MAX 64

/* One phase; or, when there are too many, several that lie close together. */
struct phase {
	uint64_t start_ns, length_ns, count, total_ns, max_ns, marked;
};

struct segment_census {
	uint64_t time_ns;
	uint64_t counts[3]; /* active, filled and live; or of a pruning, pruned and retained */
};

struct nonmoving {
	struct part_input input;
	uint64_t begun_ns[PHASES]; /* plus 1; 0 when it is not under way */
	struct cells phases[PHASES];
	struct allocator {
		uint64_t block_bytes;
		struct cells censuses;
	} allocators[BLOCK_SIZES_MAX];
	struct cells prunings;
};

static void join_phases(void *earlier, const void *later)
{
	struct phase *a = earlier;
	const struct phase *b = later;

	*a = (struct phase){a->start_ns,
			    b->start_ns + b->length_ns - a->start_ns,
			    a->count + b->count,
			    a->total_ns + b->total_ns,
			    max_u64(a->max_ns, b->max_ns),
			    a->marked + b->marked};
}

static void keep_later(void *earlier, const void *later)
{
	*(struct segment_census *)earlier = *(const struct segment_census *)later;
}

static const struct cell_type phase_type = {sizeof(struct phase), 2048, join_phases};
static const struct cell_type census_type = {sizeof(struct segment_census), 512, keep_later};

/* Some versions of GHC log each sync's start and end twice. */
static void begin_phase(struct nonmoving *nonmoving, uint64_t now_ns, size_t phase)
{
	if (!nonmoving->begun_ns[phase])
		nonmoving->begun_ns[phase] = now_ns + 1;
}

static void end_phase(struct nonmoving *nonmoving, uint64_t now_ns, size_t phase, uint32_t marked)
{
	uint64_t start_ns = nonmoving->begun_ns[phase] - 1, ns = now_ns - start_ns;

	if (nonmoving->begun_ns[phase] && now_ns >= nonmoving->input.opts->from_ns)
		cells_add(&nonmoving->phases[phase], &phase_type,
			  &(struct phase){start_ns, ns, 1, ns, ns, marked});
	nonmoving->begun_ns[phase] = 0;
}

static void on_census(struct nonmoving *nonmoving, uint64_t now_ns, const struct event *event)
{
	struct nonmoving_census_fields census;
	uint64_t bytes = event_read_census(event, &census) ? census.block_bytes : 0;

	for (size_t i = 0; bytes && i < BLOCK_SIZES_MAX; i++) {
		struct allocator *allocator = &nonmoving->allocators[i];

		if (allocator->block_bytes && allocator->block_bytes != bytes)
			continue;
		allocator->block_bytes = bytes;
		cells_add(&allocator->censuses, &census_type,
			  &(struct segment_census){now_ns,
						   {census.active, census.filled, census.live}});
		return;
	}
}

static bool wants(const struct page_opts *opts UNUSED, uint16_t type)
{
	return (type >= EVENT_CONC_MARK_BEGIN && type <= EVENT_NONMOVING_PRUNED) ||
	       type == EVENT_LOST;
}

static void on_event(void *context, uint64_t now_ns, const struct event *event)
{
	struct nonmoving *nonmoving = context;
	const struct nonmoving_pruned_fields pruned = as_nonmoving_pruned(event);
	size_t step = event->type - EVENT_CONC_MARK_BEGIN;

	if (event->type == EVENT_LOST)
		memset(nonmoving->begun_ns, 0, sizeof(nonmoving->begun_ns));
	else if (step / 2 < PHASES && step % 2 == 0)
		begin_phase(nonmoving, now_ns, step / 2);
	else if (step / 2 < PHASES)
		end_phase(nonmoving, now_ns, step / 2, as_conc_mark_end(event).objects);
	else if (now_ns < nonmoving->input.opts->from_ns)
		return;
	else if (event->type == EVENT_NONMOVING_CENSUS)
		on_census(nonmoving, now_ns, event);
	else if (event->type == EVENT_NONMOVING_PRUNED && event_is_whole(event))
		cells_add(&nonmoving->prunings, &census_type,
			  &(struct segment_census){now_ns, {pruned.pruned, pruned.retained}});
}

static int nonmoving_write(void *state, struct json *json)
{
	const struct nonmoving *nonmoving = state;
	uint64_t phase_cell_ns = 0, census_cell_ns = 0;
	bool failed = cells_write(json, "prunings", &nonmoving->prunings, &census_type) < 0;

	json_begin(json, "phases", "[");
	for (size_t i = 0; i < PHASES; i++) {
		failed |= cells_write(json, NULL, &nonmoving->phases[i], &phase_type) < 0;
		phase_cell_ns = max_u64(phase_cell_ns, cells_width_ns(&nonmoving->phases[i]));
	}
	json_end(json, ']');
	json_begin(json, "allocators", "[");
	for (size_t i = 0; i < BLOCK_SIZES_MAX && nonmoving->allocators[i].block_bytes; i++) {
		const struct allocator *allocator = &nonmoving->allocators[i];

		json_begin(json, NULL, "{");
		json_figure(json, "block", allocator->block_bytes);
		failed |= cells_write(json, "packed", &allocator->censuses, &census_type) < 0;
		json_end(json, '}');
		census_cell_ns = max_u64(census_cell_ns, cells_width_ns(&allocator->censuses));
	}
	json_end(json, ']');
	json_figure(json, "phaseCell", phase_cell_ns);
	json_figure(json, "censusCell", census_cell_ns);
	return failed ? -ENOMEM : 0;
}

static void nonmoving_finish(void *state)
{
	struct nonmoving *nonmoving = state;

	for (size_t i = 0; i < PHASES; i++)
		buffer_finish(&nonmoving->phases[i].items);
	for (size_t i = 0; i < BLOCK_SIZES_MAX; i++)
		buffer_finish(&nonmoving->allocators[i].censuses.items);
	buffer_finish(&nonmoving->prunings.items);
}

const struct page_part nonmoving_part = {
	.name = "nonmoving",
	.state_size = sizeof(struct nonmoving),
	.finish = nonmoving_finish,
	.observer = {.event = on_event},
	.wants = wants,
	.write = nonmoving_write,
};
