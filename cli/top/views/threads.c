/* Two views: each thread, and the groups of those that are alive. */
#include <fnmatch.h>

#include "cli/top/views/leads.h"
#include "report/text/thread_groups.h"

#define FIELD(name) .field = offsetof(struct thread_row, name)

static struct cell get_id(UNUSED const struct figures *figures, const void *row)
{
	const struct thread_row *thread = row;

	return (struct cell){.number.part = thread->folded ? FIGURE_NONE : thread->id};
}

static struct cell get_kind(UNUSED const struct figures *figures, const void *row)
{
	const struct thread_row *thread = row;

	return (struct cell){.text = thread->folded ? "" : thread->native ? "native" : "Haskell"};
}

static struct cell get_label(const struct figures *figures, const void *row)
{
	const struct thread_row *thread = row;

	if (!thread->folded)
		return (struct cell){.text = snapshot_text(figures->snapshot, thread->label)};
	return (struct cell){.made = units_format("(%s more)", units_count(thread->folded).text),
			     .style = STYLE_FAINT};
}

static enum style style_of(enum thread_state state)
{
	static const enum style styles[] = {
		[THREAD_RUNNING] = STYLE_RUN,     [THREAD_RUNNABLE] = STYLE_RUNNABLE,
		[THREAD_BLOCKED] = STYLE_BLOCKED, [THREAD_FOREIGN] = STYLE_PLAIN,
		[THREAD_FINISHED] = STYLE_FAINT,
	};

	return state < ARRAY_SIZE(styles) ? styles[state] : STYLE_PLAIN;
}

static struct cell get_state(UNUSED const struct figures *figures, const void *row)
{
	const struct thread_row *thread = row;
	const char *state = thread->folded ? NULL : describe_thread_state(thread->state);

	return (struct cell){.text = state ? state : "", .style = style_of(thread->state)};
}

static struct cell get_busy(const struct figures *figures, const void *row)
{
	const struct thread_row *thread = row;
	uint64_t busy_ns = thread->run_ns == FIGURE_NONE ? thread->span_ns : thread->run_ns;

	return (struct cell){.number = figures_share(figures, thread->strip, busy_ns)};
}

static struct cell get_age(const struct figures *figures, const void *row)
{
	const struct thread_row *thread = row;
	uint64_t end_ns = min_u64(figures->snapshot->end_ns, thread->finished_ns);

	return (struct cell){.number.part =
				     thread->folded ? FIGURE_NONE : end_ns - thread->born_ns};
}

struct link link_to_thread(const struct figures *figures, uint32_t pid, uint64_t id, bool native)
{
	snapshot_for_each (struct thread_row, thread, figures->snapshot, SNAPSHOT_THREADS) {
		if (!thread->folded && thread->pid == pid && thread->id == id &&
		    thread->native == native)
			return link_to(&threads_view, thread);
	}
	return (struct link){0};
}

static bool has_instance(const struct figures *figures, const struct named_instance *named)
{
	const struct thread_row *thread = figures->subject;
	const struct instance_row *row = &named->instance;

	return !thread->folded && thread->pid == row->pid && thread->id == row->thread &&
	       thread->native == row->native;
}

static struct phrase name_row(const struct figures *figures, const void *row)
{
	return describe_thread(figures->snapshot, row);
}

static const struct column columns[] = {
	{"PID", "its worker, if there are several", CELL_NUMBER, 1, FIELD(pid), .rare = true,
	 .identity = true},
	{"ID", "a Haskell thread's number, or the kernel's", CELL_NUMBER, 0, .get = get_id,
	 .identity = true},
	{"THREAD", "its label", CELL_TEXT, 1, .get = get_label, .style = STYLE_STRONG},
	{"KIND", "Haskell or native", CELL_TEXT, 8, .get = get_kind, .style = STYLE_FAINT,
	 .needs = SNAPSHOT_HAS_SCHEDULER, .identity = true},
	{"STATE", "what it is doing", CELL_TEXT, 5, .get = get_state,
	 .least_width = sizeof("runnable") - 1},
	{"BUSY%", "how much it runs; if that is unseen, is in a span", CELL_SHARE, 3,
	 .get = get_busy, .style = STYLE_RUN},
	{.set = &thread_figure_set},
	{"AGE", "how long it has lived", CELL_DURATION, 7, .get = get_age},
	{"strip", "BUSY% over time", CELL_STRIP, 4, FIELD(strip), .style = STYLE_RUN},
	{0},
};

const struct view threads_view = {
	.title = "Threads",
	.when_empty = "No thread has been seen.",
	.table = SNAPSHOT_THREADS,
	.columns = columns,
	.name_row = name_row,
	.tabs = {&slowest_view, &ended_waits_view},
	.has_instance = has_instance,
};

/* A thread's row does not tell where it was forked, so this may list more than the group has. */
static void make_alike(const struct figures *figures, struct buffer *rows)
{
	const struct snapshot *snapshot = figures->snapshot;
	const struct thread_group_row *group = figures->subject;

	snapshot_for_each (struct thread_row, thread, snapshot, SNAPSHOT_THREADS) {
		if (!thread->folded && thread->state == group->state &&
		    thread->native == group->native &&
		    !fnmatch(snapshot_text(snapshot, group->label),
			     snapshot_text(snapshot, thread->label), FNM_NOESCAPE))
			buffer_append(rows, thread, sizeof(*thread));
	}
}

static const struct view alike_view = {
	.title = "Same label and state",
	.when_empty = "No such thread is listed.",
	.make_rows = make_alike,
	.row_size = sizeof(struct thread_row),
	.columns = columns,
	.rows_of = &threads_view,
};

static void make_origin(const struct figures *figures, struct buffer *rows)
{
	const struct thread_group_row *group = figures->subject;

	leads_add(figures, rows, "span", link_to_span(figures, group->forked_in), FIGURE_NONE);
}

static const struct view origin_view = LEADS_VIEW("Forked in", make_origin);

static struct cell get_group_label(const struct figures *figures, const void *row)
{
	const struct thread_group_row *group = row;

	if (!group->label.at)
		return (struct cell){.text = "(no label)", .style = STYLE_FAINT};
	return (struct cell){.text = snapshot_text(figures->snapshot, group->label)};
}

static struct cell get_group_state(UNUSED const struct figures *figures, const void *row)
{
	const struct thread_group_row *group = row;

	return (struct cell){.made = describe_group_state(group), .style = style_of(group->state)};
}

static struct cell get_group_note(UNUSED const struct figures *figures, const void *row)
{
	const struct thread_group_row *group = row;

	return (struct cell){.text = group->is_estimate ? "estimate" : ""};
}

#define GROUP_FIELD(name) .field = offsetof(struct thread_group_row, name)

static const struct column group_columns[] = {
	{"THREADS", "their label, with * for any number", CELL_TEXT, 0, .get = get_group_label,
	 .style = STYLE_STRONG, .identity = true},
	{"COUNT", "how many are alive", CELL_COUNT, 0, GROUP_FIELD(count), .first_sort = true},
	{"STATE", "what they are doing", CELL_TEXT, 1, .get = get_group_state, .identity = true},
	{"FORKED IN", "the span that forked them", CELL_TEXT, 4, GROUP_FIELD(forked_in),
	 .identity = true},
	{"OLDEST", "the age of the oldest", CELL_DURATION, 3, GROUP_FIELD(oldest_ns)},
	{"YOUNGEST", "the age of the youngest", CELL_DURATION, 5, GROUP_FIELD(youngest_ns)},
	{"NOTE", "estimate: there were too many threads to follow each one", CELL_TEXT, 2,
	 .get = get_group_note, .style = STYLE_WARNING},
	{0},
};

const struct view thread_groups_view = {
	.title = "Thread groups",
	.short_title = "Groups",
	.when_empty = "No thread is alive.",
	.table = SNAPSHOT_THREAD_GROUPS,
	.columns = group_columns,
	.tabs = {&alike_view, &origin_view},
};
