#include "cli/top/view.h"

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

static struct cell get_state(UNUSED const struct figures *figures, const void *row)
{
	static const struct cell states[] = {
		[THREAD_RUNNING] = {.text = "running", .style = STYLE_RUN},
		[THREAD_RUNNABLE] = {.text = "runnable", .style = STYLE_RUNNABLE},
		[THREAD_BLOCKED] = {.text = "blocked", .style = STYLE_BLOCKED},
		[THREAD_FOREIGN] = {.text = "foreign", .style = STYLE_PLAIN},
		[THREAD_FINISHED] = {.text = "finished", .style = STYLE_FAINT},
	};
	const struct thread_row *thread = row;

	if (thread->folded || thread->state >= ARRAY_SIZE(states))
		return (struct cell){.text = ""};
	return states[thread->state];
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

static const struct column columns[] = {
	{"PID", "its worker, if there are several", CELL_NUMBER, 1, FIELD(pid), .rare = true,
	 .identity = true},
	{"ID", "a Haskell thread's number, or the kernel's", CELL_NUMBER, 0, .get = get_id,
	 .identity = true},
	{"THREAD", "its label", CELL_TEXT, 1, .get = get_label, .style = STYLE_STRONG},
	{"KIND", "Haskell or native", CELL_TEXT, 8, .get = get_kind, .style = STYLE_FAINT,
	 .identity = true},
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
};
