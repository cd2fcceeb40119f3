#include "analyzer/samples/time_profile.h"

#include "analyzer/gc/gc.h"
#include "analyzer/samples/functions.h"
#include "analyzer/samples/ghc_names.h"
#include "analyzer/samples/samples.h"

#define TICK_NS_MAX (3600 * NS_PER_S)
#define IDLE_FRAME UINT32_MAX

void time_profile_on_begin(struct analyzer *analyzer, uint64_t tick_ns)
{
	analyzer->ticks.is_on = true;
	analyzer->ticks.tick_ns = min_u64(tick_ns, TICK_NS_MAX);
}

/* A log that was joined late does not give the interval, so it is measured. 0 until then. */
static uint64_t find_tick_ns(struct analyzer *analyzer, uint64_t tick)
{
	struct tick_clock *clock = &analyzer->ticks;

	if (!clock->is_on)
		*clock = (struct tick_clock){true, .first = tick, .first_ns = analyzer->now_ns};
	if (clock->tick_ns || tick <= clock->first)
		return clock->tick_ns;
	return (analyzer->now_ns - clock->first_ns) / (tick - clock->first);
}

/* The note that one of the runtime's own cost centres stands for, or else the frame itself. */
static uint32_t note_for(const struct analyzer *analyzer, uint32_t frame)
{
	char room[FUNCTION_ROOM];
	const char *name = analyzer_describe_frame(analyzer, frame, room).name.bytes;

	if (!strcmp(name, "IDLE"))
		return IDLE_FRAME;
	if (!strcmp(name, "GC"))
		return function_frame(NOTE_GC);
	if (!strcmp(name, "SYSTEM") || !strcmp(name, "PROFILING.OVERHEAD_of"))
		return function_frame(NOTE_RUNTIME);
	return frame;
}

/*
 * Every capability ticks, also when it sleeps. It then often has the cost centre SYSTEM, or GC
 * during a collection that it takes no part in.
 */
static bool is_asleep(const struct analyzer *analyzer, const struct cap *cap, uint32_t note)
{
	if (!cap || cap->in_gc || cap->events_lost)
		return false;
	if (note == function_frame(NOTE_GC))
		return analyzer->caps_in_gc;
	return analyzer->flags & SNAPSHOT_HAS_SCHEDULER && cap->running->unknown_thread;
}

/* The runtime leaves MAIN out of every stack. */
static uint32_t main_frame(struct analyzer *analyzer)
{
	const uint64_t key = key_in(KEYS_OF_COST_CENTRES, UINT64_C(1) << 32);
	const uint32_t frame = functions_get_frame(analyzer, key);

	if (!functions_is_defined(analyzer, frame))
		ghc_names_define(analyzer, key, strview_of("MAIN"), (struct strview){0},
				 (struct function_fields){0});
	return frame;
}

/* `cap` may be NULL. */
static void add_ticks(struct analyzer *analyzer, const struct cap *cap, struct strview ids,
		      uint64_t ticks, uint64_t tick_ns)
{
	const size_t depth = ids.size / 4;
	const uint32_t leaf = depth ? ghc_names_cost_centre(analyzer, event_stack_frame(ids, 0))
				    : main_frame(analyzer);
	const uint32_t note = depth == 1 ? note_for(analyzer, leaf) : leaf;
	const struct traced_thread *thread = cap && note == leaf ? cap->running : NULL;
	struct sampled_stack stack;

	if (!tick_ns || note == IDLE_FRAME || (note != leaf && is_asleep(analyzer, cap, note)))
		return;
	samples_begin(analyzer, thread, ticks * tick_ns, &stack);
	stack.samples = ticks;
	if (depth == TICK_STACK_DEPTH_MAX)
		stack_push(&stack, function_frame(NOTE_MORE_FRAMES));
	for (size_t i = depth; i > 1; i--)
		stack_push(&stack, ghc_names_cost_centre(analyzer, event_stack_frame(ids, i - 1)));
	stack_push(&stack, note);
	samples_add(analyzer, thread, &stack);
}

void time_profile_on_sample(struct analyzer *analyzer, struct time_sample_fields sample)
{
	if (!analyzer->opts.matching_only)
		add_ticks(analyzer, caps_at(analyzer, (size_t)sample.cap + 1),
			  event_stack(sample.stack, sample.depth), 1,
			  find_tick_ns(analyzer, sample.tick));
}

void time_profile_on_total(struct analyzer *analyzer, struct time_total_fields total)
{
	if (!analyzer->opts.matching_only && total.ticks)
		add_ticks(analyzer, NULL, event_stack(total.stack, total.depth), total.ticks,
			  analyzer->ticks.tick_ns);
}

void time_profile_write_checkpoint(const struct analyzer *analyzer, struct buffer *events)
{
	if (analyzer->ticks.tick_ns)
		event_add(events, analyzer->now_ns, CAP_NONE,
			  PAYLOAD(time_profile_begin, analyzer->ticks.tick_ns));
}
