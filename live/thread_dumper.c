#include "live/thread_dumper.h"

#include <errno.h>
#include <stdlib.h>

#include "analyzer/thread_dump.h"
#include "base/clock.h"
#include "collector/ghc/thread_reader.h"
#include "collector/samples/frames.h"
#include "runtime/stacks/haskell_stack.h"

/* The manual states these. */
#define STEP_NS (4 * NS_PER_MS)
#define READING_NS (5 * NS_PER_S)
#define NAMING_NS (7 * NS_PER_S)
#define THREADS_MAX 200000
#define STACKS_MAX 4096

/* A round reads the threads that the earlier ones missed, or that have run since. */
#define ROUNDS_MAX 8
#define RETRYING_NS (100 * NS_PER_MS) /* of reading, after the first round */

struct thread_dumper {
	struct collector *collector;
	struct analyzer *analyzer;
	struct thread_reader *reader;
	struct thread_dump dump;
	struct region threads;
	int err;

	uint64_t started_ns, retried_ns;
	unsigned rounds;
	bool is_in_round;
	bool saw_all_lists;

	/* The table of frames gives its names as events, which go to the dump's namer. */
	struct frame_table *frames;
	struct merge *merge;
	struct stream *stream;
	struct event_batch batch;
};

static bool wants_stack(void *context, uint32_t thread)
{
	const struct thread_dumper *dumper = context;

	return !analyzer_dump_has(dumper->analyzer, &dumper->dump, thread);
}

static void take_stack(void *context, uint32_t id, uint64_t read_ns, const uintptr_t *frames,
		       size_t count)
{
	struct thread_dumper *dumper = context;
	struct thread_dump *dump = &dumper->dump;
	struct dumped_thread *thread = map_get(&dump->threads, id);
	uint32_t ids[HASKELL_FRAMES_MAX + STRVIEW_PADDING] = {0};

	for (size_t i = 0; i < count; i++)
		ids[i] = frames[i] ? frame_table_id(dumper->frames, frames[i], true)
				   : FUNCTION_ID_GAP;

	const struct strview text = {(const char *)ids, count * sizeof(*ids)}, none = {0};
	const struct name *stack = names_find(&dump->stacks, text, none);

	if ((!stack && names_count(&dump->stacks) == STACKS_MAX) ||
	    (!thread && dump->threads.count == THREADS_MAX)) {
		dump->shortfall = "some stacks were left out: there are too many";
		return;
	}
	stack = stack ?: names_add(&dump->stacks, text, none);
	thread = thread ?: region_allocate(&dumper->threads, sizeof(*thread));
	if (stack && thread && map_put(&dump->threads, id, thread))
		*thread = (struct dumped_thread){id, stack->index,
						 read_ns - collector_origin_ns(dumper->collector)};
	else
		dumper->err = -ENOMEM;
}

int thread_dumper_create(struct collector *collector, struct analyzer *analyzer, pid_t pid,
			 struct thread_dumper **out)
{
	struct thread_dumper *dumper = calloc(1, sizeof(*dumper));

	if (!dumper)
		return -ENOMEM;
	dumper->collector = collector;
	dumper->analyzer = analyzer;
	dumper->dump.stacks = (struct names){sizeof(struct name), SIZE_MAX, SIZE_MAX};
	dumper->started_ns = clock_now_ns();
	dumper->is_in_round = true;
	dumper->reader =
		thread_reader_create((struct stack_taker){dumper, wants_stack, take_stack});
	dumper->frames = frame_table_create(collector_code_library(collector), pid, 0);
	if (!dumper->reader || !dumper->frames || merge_create(&dumper->merge) ||
	    merge_add_stream(dumper->merge, NULL, CAP_NONE, &dumper->stream) ||
	    event_batch_init(&dumper->batch, false) ||
	    analyzer_create(&(struct analyzer_opts){.live = true}, &dumper->dump.namer)) {
		thread_dumper_destroy(dumper);
		return -ENOMEM;
	}
	*out = dumper;
	return 0;
}

void thread_dumper_destroy(struct thread_dumper *dumper)
{
	if (!dumper)
		return;
	analyzer_destroy(dumper->dump.namer);
	event_batch_finish(&dumper->batch);
	merge_destroy(dumper->merge);
	frame_table_destroy(dumper->frames);
	thread_reader_destroy(dumper->reader);
	names_finish(&dumper->dump.stacks);
	map_finish(&dumper->dump.threads);
	region_finish(&dumper->threads);
	free(dumper);
}

static int take_names(struct thread_dumper *dumper)
{
	int err = frame_table_define(dumper->frames, dumper->stream, 0, false);

	while (!err && merge_next(dumper->merge, TIME_NEVER, &dumper->batch))
		err = analyzer_feed(dumper->dump.namer, &dumper->batch);
	return err;
}

/* Ends the reading. */
static void fall_short(struct thread_dumper *dumper, const char *why)
{
	dumper->dump.shortfall = dumper->dump.shortfall ?: why;
	dumper->is_in_round = false;
	dumper->rounds = ROUNDS_MAX;
}

static void read_some(struct thread_dumper *dumper, uint64_t now_ns)
{
	const struct ghc_memory *memory = collector_ghc_memory(dumper->collector);
	const int result =
		memory ? thread_reader_step(dumper->reader, memory, now_ns + STEP_NS) : -ENOENT;

	dumper->dump.end_ns = collector_now_ns(dumper->collector);
	dumper->retried_ns += dumper->rounds ? clock_now_ns() - now_ns : 0;
	dumper->is_in_round = result == -EAGAIN;
	dumper->rounds += !dumper->is_in_round;
	dumper->saw_all_lists |= !result;
	if (result == -ENOENT)
		fall_short(dumper, "no stacks are shown, because evtap could not find the GHC "
				   "runtime's lists of threads");
	else if (result && now_ns - dumper->started_ns > READING_NS)
		fall_short(dumper, dumper->saw_all_lists
					   ? NULL
					   : "some stacks were left out: there are too many "
					     "threads, or GC moved them too often");
}

static bool needs_another_round(const struct thread_dumper *dumper, uint64_t now_ns)
{
	return dumper->rounds < ROUNDS_MAX && now_ns - dumper->started_ns < READING_NS &&
	       (!dumper->saw_all_lists ||
		(dumper->retried_ns < RETRYING_NS &&
		 !analyzer_dump_is_whole(dumper->analyzer, &dumper->dump)));
}

int thread_dumper_step(struct thread_dumper *dumper)
{
	const uint64_t now_ns = clock_now_ns();
	const int err = dumper->err ?: take_names(dumper);

	if (err)
		return err;
	if (!dumper->is_in_round) {
		/* Threads move on while we wait for names, so the further rounds come after. */
		if (!analyzer_dump_is_named(&dumper->dump) &&
		    now_ns - dumper->started_ns < NAMING_NS)
			return -EAGAIN;
		if (!needs_another_round(dumper, now_ns))
			return 0;
	}
	read_some(dumper, now_ns);
	return -EAGAIN;
}

int thread_dumper_snapshot(struct thread_dumper *dumper, struct snapshot **out)
{
	return analyzer_snapshot_dump(dumper->analyzer, &dumper->dump, out);
}
