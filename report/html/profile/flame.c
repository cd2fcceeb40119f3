/* The samples of a time profile: their tree of stacks, and when each stack was sampled. */
#include <errno.h>
#include <stdlib.h>

#include "report/html/call_tree.h"
#include "report/html/profile/slots.h"

#define SLOTS_BYTES 300000

struct flame {
	struct part_input input;
	uint64_t tick_ns;
	struct call_tree tree;
	struct slots slots;
};

static bool wants(const struct page_opts *opts UNUSED, uint16_t type)
{
	return type == EVENT_TIME_PROFILE_BEGIN || type == EVENT_TIME_SAMPLE;
}

static void on_event(void *state, uint64_t now_ns UNUSED, const struct event *event)
{
	static const uint64_t one = 1;
	struct flame *flame = state;

	if (!event_is_whole(event))
		return;
	if (event->type == EVENT_TIME_PROFILE_BEGIN)
		flame->tick_ns = as_time_profile_begin(event).tick_ns;
	if (event->type != EVENT_TIME_SAMPLE || event->time_ns < flame->input.opts->from_ns)
		return;

	struct strview ids = event_stack(as_time_sample(event).stack, as_time_sample(event).depth);

	slots_add(&flame->slots, event->time_ns, call_tree_add(&flame->tree, ids, one), &one);
}

static void flame_init(void *state)
{
	((struct flame *)state)->slots.width = 1;
}

static int flame_write(void *state, struct json *json)
{
	struct flame *flame = state;
	size_t count = BUFFER_COUNT(&flame->tree.nodes, struct call_node), shown = 0;
	uint32_t *shown_as = calloc(count + 1, sizeof(*shown_as));
	int err = shown_as ? call_tree_write(&flame->tree, flame->input.analyzer, json) : -ENOMEM;

	for (size_t i = 0; !err && i < count; i++) {
		shown_as[i] = call_tree_shown_as(&flame->tree, i);
		shown = max_u64(shown, shown_as[i] + 1);
	}
	json_figure_if(json, flame->tick_ns, "tickNs", flame->tick_ns);
	if (!err)
		err = slots_write(&flame->slots, shown_as, shown, SLOTS_BYTES, json);
	free(shown_as);
	return err;
}

static void flame_finish(void *state)
{
	struct flame *flame = state;

	call_tree_finish(&flame->tree);
	spool_finish(&flame->slots.spool);
}

const struct page_part flame_part = {
	.name = "flame",
	.state_size = sizeof(struct flame),
	.init = flame_init,
	.finish = flame_finish,
	.observer = {.event = on_event},
	.wants = wants,
	.write = flame_write,
};
