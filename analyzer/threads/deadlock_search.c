/*
 * GHC does not log which MVar or TVar a thread waits for, or who holds it. With -threaded, a sleep
 * and a wait for a socket are waits for an MVar too. So this goes by what a deadlock must look
 * like, and leaves out every wait that has another explanation.
 */
#include "analyzer/threads/deadlock_search.h"

#include "analyzer/threads/black_holes.h"
#include "analyzer/threads/wait_habits.h"

#define UNUSUAL_FACTOR 3     /* times the longest before */
#define USUAL_LEAST_COUNT 5  /* fewer spans do not show what is usual */
#define OVERLAP_NS NS_PER_MS /* less may be chance, in a burst of requests */
#define NEIGHBOURS 64        /* how far back a partner is sought */
#define HOLDER_SEARCHES_MAX 64
#define FORK_DEPTH_MAX 16

/* A thread that has a span open. */
struct worker {
	const struct traced_thread *thread;
	const struct span *work;        /* its outermost span, other than endless loops */
	const struct wait_habit *habit; /* of its innermost span */
	uint64_t blocked_ns;            /* when it blocked, if it is a suspect; else TIME_NEVER */
	bool has_waited;                /* earlier in `work` */
	bool is_request;                /* `work` is of a kind that ends */
	bool is_tied;                   /* to another suspect */
};

struct worker_list {
	const struct analyzer *analyzer;
	const struct wait_habit *habits;
	struct worker *workers; /* the suspects first, in the order in which they blocked */
	size_t count, suspect_count;
	size_t holder_searches;
};

/* As far as the log is whole, and without pauses for GC, in which nobody could have ended it. */
static uint64_t wait_ns(const struct analyzer *analyzer, const struct traced_thread *thread)
{
	const uint64_t until_ns = analyzer->cut_ns ?: analyzer->now_ns;
	const uint64_t whole_ns = until_ns - min_u64(until_ns, thread->waiting_since_ns);

	return whole_ns - min_u64(whole_ns, thread->stopped_mark_ns - thread->blocked_mark_ns);
}

static bool is_long_blocked(const struct analyzer *analyzer, const struct traced_thread *thread)
{
	return thread->state == THREAD_BLOCKED &&
	       wait_ns(analyzer, thread) / STUCK_FACTOR >= analyzer->opts.slow_ns;
}

static bool is_usual(const struct wait_habit *habit)
{
	return habit->ended >= USUAL_LEAST_COUNT;
}

/* Its wait is long, and is not like that of a socket, a sleep or a reader of a queue. */
static bool is_suspect(const struct analyzer *analyzer, const struct traced_thread *thread,
		       const struct wait_habit *habit)
{
	const enum wait_reason reason = wait_reason_of(thread->stop_status);
	const uint64_t longest_ns = max_u64(habit->longest_wait_ns, habit->longest_span_ns);

	return is_long_blocked(analyzer, thread) &&
	       (reason == WAIT_REASON_STM || reason == WAIT_REASON_THROW_TO ||
		(reason == WAIT_REASON_MVAR && !habit->io_waits)) &&
	       wait_ns(analyzer, thread) / UNUSUAL_FACTOR >= longest_ns &&
	       2 * habit->program_waits < habit->ended + thread->top->label->open[false];
}

static struct worker worker_of(const struct worker_list *search, const struct traced_thread *thread)
{
	const struct analyzer *analyzer = search->analyzer;
	struct worker worker = {thread, thread->top,
				&search->habits[thread->top->label->name.index]};

	for (const struct span *span = thread->top; span; span = span->below) {
		if (!is_usual(worker.habit) || search->habits[span->label->name.index].ended)
			worker.work = span;
	}
	worker.blocked_ns =
		is_suspect(analyzer, thread, worker.habit) ? thread->waiting_since_ns : TIME_NEVER;
	worker.has_waited = worker.work->earlier_waits_ns[WAIT_BLOCKED] >
			    analyzer->now_ns - thread->waiting_since_ns;
	worker.is_request =
		worker.work->subscript || search->habits[worker.work->label->name.index].ended;
	return worker;
}

static int compare_workers(const void *left, const void *right)
{
	const struct worker *a = left, *b = right;

	if (a->blocked_ns != b->blocked_ns)
		return a->blocked_ns < b->blocked_ns ? -1 : 1;
	return (a->thread->id > b->thread->id) - (a->thread->id < b->thread->id);
}

static bool has_forked(const struct worker *parent, const struct worker *child)
{
	const struct span *span = child->thread->works_for;

	for (size_t depth = 0; span && depth < FORK_DEPTH_MAX; depth++) {
		if (span->thread == parent->thread)
			return true;
		span = span->thread->works_for;
	}
	return false;
}

static bool has_label(const struct traced_thread *thread, const struct name *label)
{
	return thread->name && strview_equals(thread->name->text, label->text);
}

/*
 * Whether the worker did what a deadlock needs, which is to take something and block later. A long
 * poll or an idle connection blocks at once, and many do so in spans of one label.
 */
static bool may_hold(const struct worker *worker, const struct worker *other, uint64_t overlap_ns)
{
	const struct wait_habit *habit = worker->habit;

	/* It has waited here for a third thread before, which may be late again. */
	if (habit->releaser && !has_label(other->thread, habit->releaser) &&
	    !has_label(worker->thread, habit->releaser))
		return false;
	if (worker->has_waited && habit->timer_waits)
		return true;
	if (habit == other->habit)
		return is_usual(habit) && habit->program_waits;
	return is_usual(habit) ||
	       (worker->is_request && (worker->has_waited || overlap_ns >= OVERLAP_NS));
}

/* A third span began about then, and is still at work or is late itself. They may wait for it. */
static bool has_other_holder(struct worker_list *search, const struct worker *first,
			     const struct worker *second)
{
	const struct analyzer *analyzer = search->analyzer;

	search->holder_searches++;
	for (size_t i = search->suspect_count; i < search->count; i++) {
		const struct worker *other = &search->workers[i];
		const uint64_t start_ns = other->work->start_ns;
		const bool is_late =
			is_usual(other->habit) && (analyzer->now_ns - start_ns) / UNUSUAL_FACTOR >=
							  other->habit->longest_span_ns;

		if (start_ns <= first->blocked_ns &&
		    (first->blocked_ns - start_ns) / STUCK_FACTOR <= analyzer->opts.slow_ns &&
		    (is_late || other->habit->timer_waits ||
		     !is_long_blocked(analyzer, other->thread)) &&
		    !has_forked(other, first) && !has_forked(other, second))
			return true;
	}
	return false;
}

/* Each can hold what the other waits for only if both had begun before the first one blocked. */
static void tie_pairs(struct worker_list *search)
{
	for (size_t i = 1; i < search->suspect_count; i++) {
		struct worker *second = &search->workers[i];

		for (size_t back = 1; back <= min_u64(i, NEIGHBOURS) && !second->is_tied; back++) {
			struct worker *first = second - back;
			const uint64_t start_ns =
				max_u64(first->work->start_ns, second->work->start_ns);

			if (start_ns >= first->blocked_ns ||
			    !may_hold(first, second, first->blocked_ns - start_ns) ||
			    !may_hold(second, first, first->blocked_ns - start_ns) ||
			    has_forked(first, second) || has_forked(second, first))
				continue;
			if (first->is_tied || (search->holder_searches < HOLDER_SEARCHES_MAX &&
					       !has_other_holder(search, first, second)))
				first->is_tied = second->is_tied = true;
		}
	}
}

static void add_found(struct buffer *found, const struct traced_thread *thread,
		      const struct span *work, enum held_role role)
{
	buffer_append(found, &(struct stuck_thread){thread, work, role},
		      sizeof(struct stuck_thread));
}

/* It forked a tied thread, or blocked later than one in the same kind of work. */
static bool is_behind(const struct worker_list *search, const struct buffer *tied,
		      const struct worker *worker)
{
	buffer_for_each (const struct worker, one, tied) {
		if (has_forked(worker, one) && is_long_blocked(search->analyzer, worker->thread))
			return true;
		if (worker->blocked_ns != TIME_NEVER && worker->blocked_ns >= one->blocked_ns &&
		    (worker->habit == one->habit || worker->work->label == one->work->label))
			return true;
	}
	return false;
}

static void add_stuck_spans(struct buffer *found, struct worker_list *search)
{
	const struct worker *workers = search->workers, *end = workers + search->count;
	struct buffer tied = {0};

	tie_pairs(search);
	for (const struct worker *one = workers; one < end; one++) {
		if (!one->is_tied)
			continue;
		add_found(found, one->thread, one->work, HELD_TOGETHER);
		if (BUFFER_COUNT(&tied, struct worker) < NEIGHBOURS)
			buffer_append(&tied, one, sizeof(*one));
	}
	for (const struct worker *one = workers; one < end; one++) {
		if (!one->is_tied && is_behind(search, &tied, one))
			add_found(found, one->thread, one->work, HELD_BEHIND);
	}
	found->failed |= tied.failed;
	buffer_finish(&tied);
}

static void search_spans(const struct analyzer *analyzer, struct buffer *found)
{
	struct wait_habit *habits = wait_habits_create(analyzer);
	struct worker_list search = {analyzer, habits};
	const struct traced_thread *thread;
	struct buffer workers = {0};

	for (size_t at = 0; habits && (thread = map_next(&analyzer->threads.by_key, &at));) {
		if (!thread->top || thread->native)
			continue;

		const struct worker worker = worker_of(&search, thread);

		if (buffer_append(&workers, &worker, sizeof(worker)))
			search.suspect_count += worker.blocked_ns != TIME_NEVER;
	}
	buffer_sort(&workers, sizeof(struct worker), compare_workers);
	search.workers = BUFFER_ITEMS(&workers, struct worker);
	search.count = BUFFER_COUNT(&workers, struct worker);
	if (search.suspect_count > 1)
		add_stuck_spans(found, &search);
	found->failed |= !habits || workers.failed;
	buffer_finish(&workers);
	free(habits);
}

void deadlock_search(const struct analyzer *analyzer, struct buffer *found)
{
	const struct traced_thread *thread;
	size_t long_waits = 0;

	for (size_t at = 0; (thread = map_next(&analyzer->threads.by_key, &at));) {
		if (thread->native || !is_long_blocked(analyzer, thread))
			continue;

		/* Its wait may have ended among lost events. Spans are abandoned at a loss. */
		const bool is_sure =
			thread->waiting_since_ns >= analyzer->whole_since_ns || analyzer->cut_ns;
		const enum cycle_place place =
			is_sure ? black_holes_find_cycle(analyzer, thread) : CYCLE_NONE;
		const struct span *work = thread->top;

		long_waits += work != NULL;
		while (place && work && work->below)
			work = work->below;
		if (place)
			add_found(found, thread, work,
				  place == CYCLE_INSIDE ? HELD_IN_CYCLE : HELD_BEHIND);
	}
	if (long_waits > 1)
		search_spans(analyzer, found);
}
