/*
 * That library samples blocked threads too, and does not log its interval. So each sample is given
 * the time that its thread has run since its last one.
 */
#include "analyzer/samples/stack_profiler.h"

#include <stdlib.h>

#include "analyzer/about.h"
#include "analyzer/samples/functions.h"
#include "analyzer/samples/ghc_names.h"
#include "analyzer/samples/samples.h"
#include "analyzer/threads/threads.h"

#define THREADS_MAX 16384
#define NOTICE(analyzer, text) about_add_notice(analyzer, strview_of("ghc-stack-profiler: " text))

enum message_tag {
	TAG_LAST_PART = 0xffca,
	TAG_PART,
	TAG_STRING,
	TAG_PLACE,
};

enum item_tag {
	ITEM_INFO_TABLE = 1,
	ITEM_ANNOTATION,
	ITEM_PLACED_ANNOTATION,
};

/* Only the size of a place's definition tells them apart. */
enum version {
	VERSION_UNKNOWN,
	VERSION_OLD = 34, /* to 0.2: the innermost frame comes first, and a place has a name */
	VERSION_NEW = 26,
};

struct profiled_thread {
	uint64_t clock_ns;    /* at its last sample */
	uint32_t first, last; /* the frames at that sample's ends */
};

struct stack_profiler {
	enum version version;
	int64_t first_is_root; /* samples that say so, less those that say the opposite */
	uint64_t since_ns;     /* a thread that is not in `threads` has had no sample since then */
	struct map threads;    /* of struct profiled_thread, by id */
	bool is_damaged;       /* a part of the current sample is */
	struct sampled_stack items; /* of the parts so far, in their order */
};

static uint64_t take_number(struct strview *rest, size_t size)
{
	uint64_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | (uint8_t)rest->bytes[i];
	*rest = (struct strview){rest->bytes + size, rest->size - size};
	return value;
}

/* Strings and places are kept as functions. One that is in no stack is in no snapshot. */
static struct function_view look_up(struct analyzer *analyzer, enum key_space space, uint64_t id,
				    char room[FUNCTION_ROOM])
{
	return analyzer_describe_frame(analyzer, functions_get_frame(analyzer, key_in(space, id)),
				       room);
}

/* The length counts characters, so it is of no use. */
static void define_string(struct analyzer *analyzer, struct strview rest)
{
	const uint64_t id = take_number(&rest, 8);

	take_number(&rest, 2);
	ghc_names_define(analyzer, key_in(KEYS_OF_STRINGS, id),
			 rest.size ? rest : strview_of("(empty)"), (struct strview){0},
			 (struct function_fields){0});
}

static void define_place(struct analyzer *analyzer, enum version version, struct strview rest)
{
	char rooms[2][FUNCTION_ROOM];
	const uint64_t id = take_number(&rest, 8), line = take_number(&rest, 8) >> 32;
	const uint64_t name = take_number(&rest, 8);
	const uint64_t file = version == VERSION_OLD ? take_number(&rest, 8) : name;

	ghc_names_define(analyzer, key_in(KEYS_OF_PLACES, id),
			 look_up(analyzer, KEYS_OF_STRINGS, name, rooms[0]).name,
			 look_up(analyzer, KEYS_OF_STRINGS, file, rooms[1]).name,
			 (struct function_fields){.line = line});
}

static uint32_t place_annotation(struct analyzer *analyzer, uint64_t string, uint64_t place)
{
	const uint64_t key = key_in(KEYS_OF_ANNOTATIONS, hash_mix(string) ^ place);
	const uint32_t frame = functions_get_frame(analyzer, key);

	if (functions_is_defined(analyzer, frame))
		return frame;

	char rooms[2][FUNCTION_ROOM];
	const struct function_view at = look_up(analyzer, KEYS_OF_PLACES, place, rooms[0]);

	ghc_names_define(analyzer, key, look_up(analyzer, KEYS_OF_STRINGS, string, rooms[1]).name,
			 at.file, (struct function_fields){.line = at.line});
	return frame;
}

static bool take_item(struct analyzer *analyzer, struct stack_profiler *profiler,
		      struct strview *rest)
{
	if (rest->size < 1 + 8)
		return false;

	const uint64_t tag = take_number(rest, 1), id = take_number(rest, 8);
	uint32_t frame;

	if (tag == ITEM_INFO_TABLE)
		frame = ghc_names_info_table(analyzer, id);
	else if (tag == ITEM_ANNOTATION)
		frame = functions_get_frame(analyzer, key_in(KEYS_OF_STRINGS, id));
	else if (tag == ITEM_PLACED_ANNOTATION && profiler->version == VERSION_OLD)
		frame = functions_get_frame(analyzer, key_in(KEYS_OF_PLACES, id));
	else if (tag == ITEM_PLACED_ANNOTATION && profiler->version && rest->size >= 8)
		frame = place_annotation(analyzer, id, take_number(rest, 8));
	else
		return false;
	stack_push(&profiler->items, frame);
	return true;
}

static void forget_threads(struct stack_profiler *profiler)
{
	struct profiled_thread *thread;

	for (size_t at = 0; (thread = map_next(&profiler->threads, &at));)
		free(thread);
	map_finish(&profiler->threads);
	profiler->threads = (struct map){0};
}

/* The time less the thread's waits, if it has any that we know of. */
static uint64_t read_run_clock(struct analyzer *analyzer, struct traced_thread *thread)
{
	uint64_t clock_ns = analyzer->now_ns;

	if (thread)
		thread_settle(analyzer, thread);
	for (size_t wait = 0; thread && wait < WAITS; wait++)
		clock_ns -= min_u64(clock_ns, thread->waited_ns[wait]);
	return clock_ns;
}

/* NULL when memory runs out. */
static struct profiled_thread *get_sampled(struct analyzer *analyzer,
					   struct stack_profiler *profiler, uint32_t id,
					   const struct traced_thread *thread, uint64_t clock_ns)
{
	struct profiled_thread *sampled = map_get(&profiler->threads, id);

	if (sampled)
		return sampled;
	if (!profiler->threads.count || profiler->threads.count == THREADS_MAX) {
		forget_threads(profiler);
		profiler->since_ns = analyzer->now_ns;
	}
	sampled = calloc(1, sizeof(*sampled));
	if (!sampled || !map_put(&profiler->threads, id, sampled)) {
		free(sampled);
		return analyzer_got(analyzer, NULL);
	}
	sampled->clock_ns = clock_ns;
	if (thread && clock_ns > thread->born_ns)
		sampled->clock_ns -=
			min_u64(clock_ns - thread->born_ns, analyzer->now_ns - profiler->since_ns);
	return sampled;
}

/* Where the version is not known, the root is the end that changes least between samples. */
static bool starts_at_root(struct analyzer *analyzer, struct stack_profiler *profiler,
			   struct profiled_thread *sampled)
{
	const struct sampled_stack *items = &profiler->items;

	if (profiler->version || items->depth < 2)
		return profiler->version != VERSION_OLD;
	NOTICE(analyzer, "the log does not say which end of a stack is the caller, so evtap "
			 "assumes the end that changes least");
	profiler->first_is_root += (sampled->first == items->frames[0]) -
				   (sampled->last == items->frames[items->depth - 1]);
	sampled->first = items->frames[0];
	sampled->last = items->frames[items->depth - 1];
	return profiler->first_is_root >= 0;
}

static void add_sample(struct analyzer *analyzer, struct stack_profiler *profiler, uint32_t id)
{
	const bool has_states = analyzer->flags & SNAPSHOT_HAS_SCHEDULER;
	struct traced_thread *thread = has_states ? threads_find(analyzer, id, false) : NULL;
	const uint64_t clock_ns = read_run_clock(analyzer, thread);
	struct profiled_thread *sampled =
		thread || !has_states ? get_sampled(analyzer, profiler, id, thread, clock_ns)
				      : NULL;

	if (!sampled)
		return;
	if (!has_states)
		NOTICE(analyzer,
		       "the log has no scheduler events (+RTS -ls), so the time of blocked "
		       "threads counts as CPU time");

	const uint64_t ran_ns = clock_ns - min_u64(clock_ns, sampled->clock_ns);
	const bool from_root = starts_at_root(analyzer, profiler, sampled);
	const struct sampled_stack *items = &profiler->items;
	struct sampled_stack stack;

	sampled->clock_ns = clock_ns;
	/* A blocked thread's stack says where it waits, and not where it ran. */
	if (!ran_ns || (thread && thread->state == THREAD_BLOCKED))
		return;
	samples_begin(analyzer, thread, ran_ns, &stack);
	for (size_t i = 0; i < items->depth; i++)
		stack_push(&stack, items->frames[from_root ? i : items->depth - 1 - i]);
	if (!items->depth) {
		stack_push(&stack, function_frame(NOTE_OTHER_FUNCTIONS));
		NOTICE(analyzer, "some stacks are empty, because code built without "
				 "-finfo-table-map leaves no frames");
	}
	samples_add(analyzer, thread, &stack);
}

static void take_part(struct analyzer *analyzer, struct stack_profiler *profiler, bool is_last,
		      struct strview rest)
{
	const uint32_t id = take_number(&rest, 8); /* after the capability */
	size_t count = take_number(&rest, 2);

	while (count && take_item(analyzer, profiler, &rest))
		count--;
	profiler->is_damaged |= count || rest.size;
	if (!is_last)
		return;
	if (profiler->is_damaged)
		NOTICE(analyzer, "some samples could not be decoded, and are left out");
	else
		add_sample(analyzer, profiler, id);
	profiler->items.depth = 0;
	profiler->is_damaged = false;
}

bool stack_profiler_is_message(struct strview message)
{
	const uint64_t tag = message.size >= 12 ? take_number(&message, 2) : 0;

	return tag >= TAG_LAST_PART && tag <= TAG_PLACE;
}

void stack_profiler_on_message(struct analyzer *analyzer, struct strview message)
{
	const size_t size = message.size;
	const uint64_t tag = take_number(&message, 2);

	/* Our own samples and GHC's ticks measure CPU time better, and none may count twice. */
	if (analyzer->opts.matching_only || analyzer->has_own_samples || analyzer->ticks.is_on)
		return;
	if (!analyzer->stack_profiler)
		analyzer->stack_profiler = calloc(1, sizeof(struct stack_profiler));

	struct stack_profiler *profiler = analyzer_got(analyzer, analyzer->stack_profiler);

	if (!profiler)
		return;
	if (tag == TAG_STRING) {
		define_string(analyzer, message);
	} else if (tag != TAG_PLACE) {
		take_part(analyzer, profiler, tag == TAG_LAST_PART, message);
	} else if (size == VERSION_OLD || size == VERSION_NEW) {
		profiler->version = size;
		define_place(analyzer, profiler->version, message);
	}
}

void stack_profiler_finish(struct analyzer *analyzer)
{
	if (analyzer->stack_profiler)
		forget_threads(analyzer->stack_profiler);
	free(analyzer->stack_profiler);
}
