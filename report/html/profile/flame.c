/*
 * The stacks that were sampled, when each was, and those of slow instances. The samples wait in a
 * spool until the end, when all their frames have names.
 */
#include <stdlib.h>

#include "report/html/profile/slots.h"
#include "report/html/profile/stack_list.h"

#define STACKS_MAX 16384
#define STACKS_BYTES 600000 /* with their functions */
#define INSTANCES_BYTES 300000
#define SLOTS_BYTES 600000

#define PIECE_BYTES 65536

struct flame {
	struct part_input input;
	struct spool samples; /* each a time, and a struct sampled_stack */
	uint64_t unit_ns;     /* divides the time of every sample */
	struct draft draft;
	struct stack_tally stacks;
	struct listed_functions functions;
};

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		const uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

static void on_stack_sampled(void *state, uint64_t now_ns, const struct sampled_stack *stack)
{
	struct flame *flame = state;

	if (now_ns < flame->input.opts->from_ns)
		return;
	flame->unit_ns = common_divisor(flame->unit_ns, stack->cpu_ns);
	spool_add(&flame->samples, (struct strview){(const char *)&now_ns, sizeof(now_ns)},
		  (struct strview){(const char *)stack, offsetof(struct sampled_stack, frames) +
								stack->depth * sizeof(uint32_t)});
}

static struct spool_reader read_samples(struct flame *flame)
{
	return (struct spool_reader){&flame->samples, 0, spool_size(&flame->samples), PIECE_BYTES};
}

static bool next_sample(struct flame *flame, struct spool_reader *reader, uint64_t *time_ns,
			struct sampled_stack *named)
{
	struct sampled_stack stack;
	struct strview record;

	if (!spool_read(reader, &record))
		return false;
	memcpy(time_ns, record.bytes, sizeof(*time_ns));
	memcpy(&stack, record.bytes + sizeof(*time_ns), record.size - sizeof(*time_ns));
	return draft_name_stack(&flame->draft, &stack, named);
}

static void gather_stacks(struct flame *flame)
{
	struct spool_reader reader = read_samples(flame);
	struct sampled_stack stack;
	uint64_t time_ns;

	while (next_sample(flame, &reader, &time_ns, &stack))
		stack_tally_add(&flame->stacks, &stack);
	spool_reader_finish(&reader);
}

/* Shortens the rarest stacks until all fit. Returns them in the order of `packed`, to free. */
static const struct sampled_stack **pack_to_fit(struct flame *flame, struct buffer *packed)
{
	for (;;) {
		const struct sampled_stack **sorted = stacks_sort(&flame->stacks);

		stacks_pack(sorted, flame->unit_ns, &flame->functions, packed);
		if (packed->failed || packed->size + flame->functions.bytes <= STACKS_BYTES ||
		    flame->stacks.stacks.count <= STACKS_LEAST)
			return sorted;
		free(sorted);
		packed->size = 0;
		listed_functions_finish(&flame->functions);
		stack_tally_set_limit(&flame->stacks, flame->stacks.stacks.count - 1);
	}
}

static int write_times(struct flame *flame, const struct sampled_stack **sorted, struct json *json)
{
	struct spool_reader reader = read_samples(flame);
	struct slots slots = {.width = 2};
	struct map places = {0};
	struct sampled_stack stack;
	uint64_t time_ns, shortened = 0;
	bool ok = true;

	for (size_t i = 0; ok && sorted[i]; i++)
		ok = map_put(&places, (uintptr_t)sorted[i], &sorted[i]);
	while (ok && next_sample(flame, &reader, &time_ns, &stack)) {
		const struct sampled_stack *kept = stack_tally_find(&flame->stacks, &stack);
		const struct sampled_stack **place = map_get(&places, (uintptr_t)kept);

		if (!place)
			continue;
		if (kept->depth != stack.depth ||
		    memcmp(kept->frames, stack.frames, stack.depth * sizeof(uint32_t)) != 0)
			shortened += stack.samples;
		slots_add(&slots, time_ns, place - sorted,
			  (uint64_t[]){stack.samples, stack.cpu_ns / flame->unit_ns});
	}
	json_figure(json, "shortened", shortened);

	int err = ok ? slots_write(&slots, NULL, places.count, SLOTS_BYTES, json) : -ENOMEM;

	spool_reader_finish(&reader);
	spool_finish(&slots.spool);
	map_finish(&places);
	return err;
}

static int compare_samples(const void *left, const void *right)
{
	const struct instance_row *a = left, *b = right;

	if (a->functions.samples != b->functions.samples)
		return a->functions.samples < b->functions.samples ? 1 : -1;
	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static int write_instance(struct flame *flame, const struct instance_row *row, size_t *bytes,
			  struct json *json)
{
	struct stack_tally stacks = {INSTANCE_STACKS};
	struct buffer packed = {0};

	draft_gather_rows(&flame->draft, json->snapshot, row->stacks, &stacks);

	const struct sampled_stack **sorted = stacks_sort(&stacks);

	stacks_pack(sorted, 1, &flame->functions, &packed);
	free(sorted);
	stack_tally_finish(&stacks);
	*bytes += packed.size + 64;
	json_begin(json, NULL, "{");
	json_figure(json, "start_ns", row->start_ns);
	json_figure(json, "duration_ns", row->duration_ns);
	json_figure(json, "thread", row->thread);

	int err = json_packed_finish(json, "stacks", &packed);

	json_end(json, '}');
	return err;
}

/* Those with the most samples, as far as there is room. */
static int write_instances(struct flame *flame, struct json *json)
{
	const size_t most_bytes = flame->functions.bytes + INSTANCES_BYTES;
	struct buffer rows = {0};
	size_t bytes = 0;

	snapshot_for_each (struct instance_row, row, json->snapshot, SNAPSHOT_INSTANCES) {
		if (row->stacks.count)
			buffer_append(&rows, row, sizeof(*row));
	}
	buffer_sort(&rows, sizeof(struct instance_row), compare_samples);

	int err = rows.failed ? -ENOMEM : 0;

	json_begin(json, "instances", "[");
	buffer_for_each (const struct instance_row, row, &rows) {
		if (!err && flame->functions.bytes + bytes < most_bytes)
			err = write_instance(flame, row, &bytes, json);
	}
	json_end(json, ']');
	buffer_finish(&rows);
	return err;
}

static int flame_write(void *state, struct json *json)
{
	struct flame *flame = state;
	struct buffer packed = {0};

	flame->unit_ns = max_u64(flame->unit_ns, 1);
	flame->stacks.limit = STACKS_MAX;
	flame->functions.draft = &flame->draft;
	flame->draft.frames = analyzer_frame_source(flame->input.analyzer);
	gather_stacks(flame);

	const struct sampled_stack **sorted = pack_to_fit(flame, &packed);
	int err = json_packed_finish(json, "stacks", &packed);

	json_figure(json, "unitNs", flame->unit_ns);
	if (!err)
		err = write_times(flame, sorted, json);
	if (!err)
		err = write_instances(flame, json);
	listed_functions_write(&flame->functions, json);
	free(sorted);
	return err ?: !draft_is_sound(&flame->draft) ? -ENOMEM : flame->samples.error;
}

static void flame_finish(void *state)
{
	struct flame *flame = state;

	spool_finish(&flame->samples);
	stack_tally_finish(&flame->stacks);
	listed_functions_finish(&flame->functions);
	draft_finish(&flame->draft);
}

const struct page_part flame_part = {
	.name = "flame",
	.state_size = sizeof(struct flame),
	.finish = flame_finish,
	.observer = {.stack_sampled = on_stack_sampled},
	.write = flame_write,
};
