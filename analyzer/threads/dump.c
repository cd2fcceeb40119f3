#include "analyzer/threads/dump.h"

#include "analyzer/about.h"
#include "analyzer/samples/functions.h"
#include "analyzer/thread_dump.h"
#include "analyzer/threads/groups.h"
#include "analyzer/threads/threads.h"
#include "runtime/stacks/haskell_stack.h"
#include "snapshot/draft_stacks.h"

static bool is_waiting(const struct traced_thread *thread)
{
	return !thread->native && !thread->is_stand_in &&
	       (thread->state == THREAD_BLOCKED || thread->state == THREAD_FOREIGN);
}

/* A thread that is only counted has not run since: it would be followed again. */
bool analyzer_dump_has(const struct analyzer *analyzer, const struct thread_dump *dump,
		       uint32_t thread)
{
	const struct dumped_thread *dumped = map_get(&dump->threads, thread);
	const struct traced_thread *traced = dumped ? threads_find(analyzer, thread, false) : NULL;

	if (traced)
		return is_waiting(traced) && traced->changed_ns < dumped->read_ns;
	return dumped && analyzer->threads.finished[thread % FINISHED_MEMORY] != thread + 1;
}

bool analyzer_dump_is_whole(const struct analyzer *analyzer, const struct thread_dump *dump)
{
	const struct traced_thread *thread;

	for (size_t at = 0; (thread = map_next(&analyzer->threads.by_key, &at));) {
		if (is_waiting(thread) && !analyzer_dump_has(analyzer, dump, thread->id))
			return false;
	}
	return true;
}

static size_t depth_of(const struct name *stack)
{
	return stack->text.size / sizeof(uint32_t);
}

static uint32_t frame_at(const struct thread_dump *dump, const struct name *stack, size_t depth)
{
	uint32_t id;

	memcpy(&id, stack->text.bytes + depth * sizeof(id), sizeof(id));
	return functions_get_frame(dump->namer, id);
}

bool analyzer_dump_is_named(const struct thread_dump *dump)
{
	for (size_t i = 0; i < names_count(&dump->stacks); i++) {
		const struct name *stack = names_at(&dump->stacks, i);

		for (size_t depth = 0; depth < depth_of(stack); depth++) {
			if (!functions_is_defined(dump->namer, frame_at(dump, stack, depth)))
				return false;
		}
	}
	return true;
}

/* The runtime's shared library is usually stripped, so some of its frames have no name. */
static bool is_of_runtime(struct function_view function)
{
	static const char library[] = "libHSrts";

	return function.flags & FUNCTION_STG ||
	       (function.object.size >= strlen(library) &&
		!memcmp(function.object.bytes, library, strlen(library)));
}

/* Without the runtime's frames, and with equal neighbours as one. NULL when memory runs out. */
static const struct name *show_stack(struct draft *draft, const struct thread_dump *dump,
				     const struct name *stack, struct names *shown_stacks)
{
	uint32_t functions[HASKELL_FRAMES_MAX + STRVIEW_PADDING] = {0};
	char room[FUNCTION_ROOM];
	size_t count = 0;

	for (size_t depth = 0; depth < depth_of(stack); depth++) {
		const struct function_view function =
			analyzer_describe_frame(dump->namer, frame_at(dump, stack, depth), room);

		if (is_of_runtime(function))
			continue;
		functions[count] = draft_add_function(draft, function);
		count += !count || functions[count] != functions[count - 1];
	}
	return names_intern(shown_stacks,
			    (struct strview){(const char *)functions, count * sizeof(*functions)},
			    (struct strview){0});
}

static void add_stacks(struct draft *draft, const struct analyzer *analyzer,
		       const struct thread_dump *dump)
{
	struct names shown = {sizeof(struct name), SIZE_MAX, SIZE_MAX};
	struct names groups = groups_for_stacks();
	const struct dumped_thread *thread;
	struct buffer by_index = {0};

	for (size_t i = 0; i < names_count(&dump->stacks); i++) {
		const struct name *stack =
			show_stack(draft, dump, names_at(&dump->stacks, i), &shown);

		draft->failed |= !stack || !buffer_append(&by_index, &stack, sizeof(void *));
	}
	for (size_t at = 0;
	     by_index.size && !draft->failed && (thread = map_next(&dump->threads, &at));) {
		if (analyzer_dump_has(analyzer, dump, thread->id))
			draft->failed |= !groups_join_stack(
				&groups, analyzer, thread->id,
				BUFFER_ITEMS(&by_index, const struct name *)[thread->stack]);
	}
	groups_add_stack_rows(draft, analyzer, &groups);
	names_finish(&groups);
	names_finish(&shown);
	buffer_finish(&by_index);
}

void dump_add_rows(struct draft *draft, const struct analyzer *analyzer)
{
	static const char lags[] = "no stacks are shown, because the events that confirm them have "
				   "not arrived yet; try again";
	const struct thread_dump *dump = analyzer->dump;

	if (!dump)
		return;
	if (analyzer->now_ns < dump->end_ns) {
		draft_add_notice(draft, strview_of(lags));
		return;
	}
	if (dump->shortfall)
		draft_add_notice(draft, strview_of(dump->shortfall));
	for (size_t i = 0; i < dump->namer->notice_count; i++) {
		if (!about_has_notice(analyzer, dump->namer->notices[i]))
			draft_add_notice(draft, dump->namer->notices[i]);
	}
	add_stacks(draft, analyzer, dump);
}
