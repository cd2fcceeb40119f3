#include "snapshot/hot_code.h"

#include <string.h>

#include "base/buffer.h"
#include "base/map.h"

#define LOCAL_PREFIX "local code in "
#define NO_FUNCTION UINT32_MAX
#define NEVER_NAMED (FUNCTION_IS_SPAN | FUNCTION_IS_NOTE | FUNCTION_UNNAMED | FUNCTION_STG)

struct hot_candidate {
	uint32_t function;
	const struct stack_row *latest;
	uint64_t ns;
	double distance; /* from the leaf, times ns */
};

static void count_frame(struct buffer *candidates, struct map *places, uint32_t function,
			const struct stack_row *stack, size_t distance)
{
	size_t place = (uintptr_t)map_get(places, function);

	if (!place && buffer_append(candidates, &(struct hot_candidate){function},
				    sizeof(struct hot_candidate)))
		map_put(places, function,
			(void *)(place = BUFFER_COUNT(candidates, struct hot_candidate)));

	struct hot_candidate *candidate =
		place ? BUFFER_ITEMS(candidates, struct hot_candidate) + place - 1 : NULL;

	if (!candidate || candidate->latest == stack)
		return;
	candidate->latest = stack;
	candidate->ns += stack->cpu_ns;
	candidate->distance += (double)distance * (double)stack->cpu_ns;
}

/* The functions below `caller`, or all. */
static struct buffer list_candidates(const struct snapshot *snapshot, struct row_range stacks,
				     uint32_t caller)
{
	struct buffer candidates = {0};
	struct map places = {0};
	size_t count, depth;

	for (const struct stack_row *stack =
		     snapshot_range(snapshot, SNAPSHOT_STACKS, stacks, &count);
	     count--; stack++) {
		const uint32_t *frames =
			snapshot_range(snapshot, SNAPSHOT_FRAMES, stack->frames, &depth);
		size_t first = 0;

		while (caller != NO_FUNCTION && first < depth && frames[first++] != caller)
			continue;
		for (size_t i = depth; i-- > first;) {
			if (frames[i] != caller &&
			    !(snapshot_function(snapshot, frames[i])->flags & NEVER_NAMED))
				count_frame(&candidates, &places, frames[i], stack, depth - i);
		}
	}
	map_finish(&places);
	return candidates;
}

struct hot_wish {
	uint32_t mask, flags;
	const char *module; /* or NULL */
	bool is_other_module;
};

static bool is_wished(const struct snapshot *snapshot, uint32_t function, struct hot_wish wish)
{
	const struct function_row *row = snapshot_function(snapshot, function);
	const char *name = snapshot_text(snapshot, row->name);
	const bool is_in_module = wish.module && !strncmp(name, wish.module, strlen(wish.module)) &&
				  name[strlen(wish.module)] == '.';

	return (row->flags & wish.mask) == wish.flags &&
	       (!wish.module || is_in_module != wish.is_other_module);
}

/* Of those that have at least half of the time, the nearest to the leaves. Its `ns` is 0 if none.
 */
static struct hot_candidate pick(const struct snapshot *snapshot, const struct buffer *candidates,
				 uint64_t whole_ns, struct hot_wish wish)
{
	struct hot_candidate best = {0};

	buffer_for_each (const struct hot_candidate, next, candidates) {
		if (next->ns && next->ns >= whole_ns / 2 &&
		    is_wished(snapshot, next->function, wish) &&
		    (!best.ns ||
		     next->distance / (double)next->ns < best.distance / (double)best.ns))
			best = *next;
	}
	return best;
}

/* GHC's own modules have the small parts, as (==) and (++), that every library calls. */
static struct hot_candidate pick_callee(const struct snapshot *snapshot,
					const struct buffer *candidates, uint64_t whole_ns)
{
	static const struct hot_wish wishes[] = {
		{FUNCTION_LOCAL, 0, "GHC", .is_other_module = true}, {FUNCTION_LOCAL}, {0}};
	struct hot_candidate callee = {0};

	for (size_t i = 0; i < ARRAY_SIZE(wishes) && !callee.ns; i++)
		callee = pick(snapshot, candidates, whole_ns, wishes[i]);
	return callee;
}

/* Local code gives way to a function of its own module. */
static struct hot_candidate pick_own(const struct snapshot *snapshot,
				     const struct buffer *candidates, uint64_t whole_ns)
{
	const struct hot_candidate own =
		pick(snapshot, candidates, whole_ns, (struct hot_wish){FUNCTION_OWN, FUNCTION_OWN});
	const char *name = snapshot_text(snapshot, snapshot_function(snapshot, own.function)->name);

	if (!own.ns || strncmp(name, LOCAL_PREFIX, strlen(LOCAL_PREFIX)) != 0)
		return own;

	const struct hot_candidate named =
		pick(snapshot, candidates, whole_ns,
		     (struct hot_wish){FUNCTION_LOCAL, 0, name + strlen(LOCAL_PREFIX)});

	return named.ns ? named : own;
}

struct hot_code find_hot_code(const struct snapshot *snapshot, const struct instance_row *instance)
{
	const uint64_t whole_ns = instance->functions.cpu_ns;

	if (instance->functions.samples < HOT_CODE_LEAST_SAMPLES)
		return (struct hot_code){0};

	struct buffer candidates = list_candidates(snapshot, instance->stacks, NO_FUNCTION);
	struct hot_candidate hot = pick_own(snapshot, &candidates, whole_ns);

	if (!hot.ns)
		hot = pick(snapshot, &candidates, whole_ns, (struct hot_wish){0});
	buffer_finish(&candidates);
	if (!hot.ns)
		return (struct hot_code){0};
	candidates = list_candidates(snapshot, instance->stacks, hot.function);

	const struct hot_candidate callee = pick_callee(snapshot, &candidates, hot.ns);

	buffer_finish(&candidates);
	return (struct hot_code){snapshot_function(snapshot, hot.function), hot.ns,
				 callee.ns ? snapshot_function(snapshot, callee.function) : NULL};
}
