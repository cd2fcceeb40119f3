#include "analyzer/threads/groups.h"

#include "analyzer/about.h"
#include "analyzer/threads/label_pattern.h"
#include "analyzer/threads/threads.h"
#include "analyzer/threads/waits.h"
#include "snapshot/findings.h"

#define GROUPS_MAX 1024
#define SPLIT_GROUPS_MAX 8192
#define PEAK_GROUPS_SHOWN 8

/* What the threads of a group share, apart from the label. Its bytes are a name's category. */
struct group_traits {
	const struct label *forked_in; /* or NULL */
	uint16_t state, wait_reason;
	uint32_t native;
	const struct name *stack; /* of a group that is split by stack; or NULL */
};

struct thread_group {
	struct name name;
	struct group_traits traits;
	uint64_t count;
	uint64_t first_born_ns, last_born_ns;
	uint32_t least_id, greatest_id;
	bool is_estimate;
	bool is_chosen; /* to be forgotten */
};

static struct names no_groups(void)
{
	return (struct names){sizeof(struct thread_group), GROUPS_MAX, SIZE_MAX};
}

static struct thread_group *group_at(const struct names *groups, size_t index)
{
	return (struct thread_group *)names_at(groups, index);
}

/* Adds `part` to the group that has its label and traits. NULL when memory runs out. */
static struct thread_group *join(struct names *groups, struct strview label,
				 const struct thread_group *part)
{
	struct group_traits padded[2] = {part->traits};
	struct thread_group *group = (struct thread_group *)names_intern(
		groups, label, (struct strview){(const char *)padded, sizeof(*padded)});

	if (!group)
		return NULL;
	if (!group->count) {
		const struct name name = group->name;

		*group = *part;
		group->name = name;
		if (&group->name == groups->overflow)
			group->traits = (struct group_traits){.state = THREAD_UNKNOWN};
		return group;
	}
	group->count += part->count;
	group->first_born_ns = min_u64(group->first_born_ns, part->first_born_ns);
	group->last_born_ns = max_u64(group->last_born_ns, part->last_born_ns);
	group->least_id = min_u64(group->least_id, part->least_id);
	group->greatest_id = max_u64(group->greatest_id, part->greatest_id);
	group->is_estimate |= part->is_estimate;
	return group;
}

static struct thread_group *
join_with_stack(struct names *groups, const struct traced_thread *thread, const struct name *stack)
{
	const struct thread_group *past = thread->recalled_from;
	const struct thread_group part = {
		.traits = {past ? past->traits.forked_in : thread->forked_in, thread->state,
			   thread->state == THREAD_BLOCKED ? wait_reason_of(thread->stop_status)
							   : WAIT_REASON_UNKNOWN,
			   thread->native, stack},
		.count = 1,
		.first_born_ns = thread->born_ns,
		.last_born_ns = thread->born_ns,
		.least_id = thread->id,
		.greatest_id = thread->id,
		.is_estimate = past != NULL,
	};
	char room[THREAD_LABEL_MAX + STRVIEW_PADDING];

	if (thread->name)
		return join(groups, label_pattern(thread->name->text, room), &part);
	return join(groups, past ? past->name.text : (struct strview){0}, &part);
}

static struct thread_group *join_thread(struct names *groups, const struct traced_thread *thread)
{
	return join_with_stack(groups, thread, NULL);
}

static int compare_sizes(const void *left, const void *right)
{
	const struct thread_group *a = *(struct thread_group *const *)left;
	const struct thread_group *b = *(struct thread_group *const *)right;

	if (a->count != b->count)
		return a->count > b->count ? -1 : 1;
	if (a->least_id != b->least_id)
		return a->least_id < b->least_id ? -1 : 1;
	return (a->traits.native > b->traits.native) - (a->traits.native < b->traits.native);
}

/* The largest first. After this, the table can no longer be added to. */
static void sort_groups(struct names *groups)
{
	buffer_sort(&groups->by_index, sizeof(struct name *), compare_sizes);
}

struct idle_thread {
	struct traced_thread *thread;
	struct thread_group *group;
};

static void count_as_forgotten(struct analyzer *analyzer, const struct traced_thread *thread)
{
	static const char uncounted[] =
		"there were too many native threads, so the thread groups leave some out";
	struct thread_table *table = &analyzer->threads;

	/* The kernel uses an id again, so one that comes back may be another thread's. */
	if (thread->native) {
		about_add_notice(analyzer, strview_of(uncounted));
		return;
	}
	if (!table->forgotten.entry_size)
		table->forgotten = no_groups();
	analyzer_got(analyzer, join_thread(&table->forgotten, thread));
	table->forgotten_count++;
}

/* The largest groups go, until half the idle threads have. So the rarer threads stay known. */
void groups_choose_forgotten(struct analyzer *analyzer, struct buffer *threads)
{
	struct names groups = no_groups();
	struct buffer idle = {0};
	struct idle_thread one;

	for (size_t at = 0; (one.thread = map_next(&analyzer->threads.by_key, &at));) {
		if (!one.thread->top && one.thread->state != THREAD_RUNNING &&
		    (one.group = analyzer_got(analyzer, join_thread(&groups, one.thread))))
			analyzer_got(analyzer, buffer_append(&idle, &one, sizeof(one)));
	}

	const size_t count = BUFFER_COUNT(&idle, struct idle_thread);

	sort_groups(&groups);
	for (size_t i = 0, chosen = 0; 2 * chosen < count; chosen += group_at(&groups, i++)->count)
		group_at(&groups, i)->is_chosen = true;
	for (size_t i = 0; i < count; i++) {
		one = BUFFER_ITEMS(&idle, struct idle_thread)[i];
		if (one.group->is_chosen &&
		    analyzer_got(analyzer, buffer_append(threads, &one.thread, sizeof(void *))))
			count_as_forgotten(analyzer, one.thread);
	}
	buffer_finish(&idle);
	names_finish(&groups);
}

/*
 * Only the range of a group's ids is kept. Where ranges overlap, the smallest group is taken: one
 * that has grown large is one whose threads do not come back.
 */
void groups_recall(struct analyzer *analyzer, struct traced_thread *thread)
{
	const struct names *groups = &analyzer->threads.forgotten;
	struct thread_group *smallest = NULL;

	for (size_t i = 0; i < names_count(groups); i++) {
		struct thread_group *group = group_at(groups, i);

		if (!group->count || thread->id < group->least_id ||
		    thread->id > group->greatest_id)
			continue;
		group->is_estimate = true;
		if (!smallest || group->count < smallest->count)
			smallest = group;
	}
	if (!smallest)
		return;
	smallest->count--;
	analyzer->threads.forgotten_count--;
	thread->recalled_from = smallest;
	thread->born_ns = smallest->first_born_ns;
}

/* Each row has frames of its own, as snapshot_is_valid() demands. */
static struct row_range add_frames(struct draft *draft, const struct name *stack)
{
	struct row_range frames = {0};

	for (size_t at = 0; stack && at < stack->text.size; at += sizeof(uint32_t))
		draft_add_to_range(draft, SNAPSHOT_FRAMES, &frames, stack->text.bytes + at);
	return frames;
}

static void add_row(struct draft *draft, enum snapshot_table table,
		    const struct thread_group *group, uint64_t now_ns)
{
	const struct label *forked_in = group->traits.forked_in;
	const struct thread_group_row row = {
		.label = draft_add_text(draft, group->name.text),
		.forked_in = draft_add_text(draft,
					    forked_in ? forked_in->name.text : (struct strview){0}),
		.state = group->traits.state,
		.wait_reason = group->traits.wait_reason,
		.native = group->traits.native,
		.is_estimate = group->is_estimate || table == SNAPSHOT_PEAK_GROUPS,
		.count = group->count,
		.oldest_ns = now_ns - group->first_born_ns,
		.youngest_ns = now_ns - group->last_born_ns,
		.frames = add_frames(draft, group->traits.stack),
	};

	draft_add_row(draft, table, &row);
}

/* Fills `groups`, the largest first. False when memory runs out. */
static bool take_census(const struct analyzer *analyzer, struct names *groups)
{
	const struct names *forgotten = &analyzer->threads.forgotten;
	const struct traced_thread *thread;
	bool ok = true;

	*groups = no_groups();
	for (size_t i = 0; i < names_count(forgotten); i++) {
		const struct thread_group *group = group_at(forgotten, i);

		ok &= !group->count || join(groups, group->name.text, group);
	}
	for (size_t at = 0; (thread = map_next(&analyzer->threads.by_key, &at));)
		ok &= join_thread(groups, thread) != NULL;
	sort_groups(groups);
	return ok;
}

/* A census for each rise by a tenth takes time in proportion to the threads that were made. */
void groups_note_count(struct analyzer *analyzer, size_t count)
{
	struct thread_table *table = &analyzer->threads;

	table->peak_count = min_u64(table->peak_count, 2 * count);
	if (count < LEAK_LEAST_THREADS || count <= table->peak_count + table->peak_count / 10)
		return;
	names_finish(&table->peak_groups);
	analyzer_check(analyzer, take_census(analyzer, &table->peak_groups) ? 0 : -ENOMEM);
	table->peak_count = count;
	table->peak_ns = analyzer->now_ns;
}

void groups_add_rows(struct draft *draft, const struct analyzer *analyzer)
{
	const struct names *peak = &analyzer->threads.peak_groups;
	struct names groups;

	draft->failed |= !take_census(analyzer, &groups);
	for (size_t i = 0; i < names_count(&groups); i++)
		add_row(draft, SNAPSHOT_THREAD_GROUPS, group_at(&groups, i), analyzer->now_ns);
	for (size_t i = 0; i < min_u64(names_count(peak), PEAK_GROUPS_SHOWN); i++)
		add_row(draft, SNAPSHOT_PEAK_GROUPS, group_at(peak, i), analyzer->threads.peak_ns);
	names_finish(&groups);
}

struct names groups_for_stacks(void)
{
	return (struct names){sizeof(struct thread_group), SPLIT_GROUPS_MAX, SIZE_MAX};
}

bool groups_join_stack(struct names *groups, const struct analyzer *analyzer, uint32_t id,
		       const struct name *stack)
{
	const struct traced_thread *thread = threads_find(analyzer, id, false);
	const struct names *forgotten = &analyzer->threads.forgotten;
	struct thread_group part = {0};
	size_t candidates = 0;

	if (thread)
		return join_with_stack(groups, thread, stack);
	for (size_t i = 0; i < names_count(forgotten); i++) {
		const struct thread_group *group = group_at(forgotten, i);

		if (group->count && id >= group->least_id && id <= group->greatest_id &&
		    !candidates++)
			part = *group;
	}
	part.count = 1;
	part.traits.stack = stack;
	return candidates != 1 || join(groups, part.name.text, &part);
}

void groups_add_stack_rows(struct draft *draft, const struct analyzer *analyzer,
			   struct names *groups)
{
	sort_groups(groups);
	for (size_t i = 0; i < names_count(groups); i++)
		add_row(draft, SNAPSHOT_THREAD_STACKS, group_at(groups, i), analyzer->now_ns);
}

void groups_finish(struct analyzer *analyzer)
{
	names_finish(&analyzer->threads.forgotten);
	analyzer->threads.forgotten = (struct names){0};
	analyzer->threads.forgotten_count = 0;
}
