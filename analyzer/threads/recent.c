#include "analyzer/threads/recent.h"

#include "analyzer/spans/outer.h"

#define ENTRIES 2048
#define STEPS_MAX 128 /* back through one thread's entries */
#define SHARES_MAX 12

struct recent_entry {
	uint64_t previous; /* the number of the same thread's entry before it, or 0 */
	uint64_t start_ns, end_ns;
	uint64_t waited_ns[WAITS]; /* its thread's, at the end */
	const struct label *label; /* NULL for a wait */
	enum wait_reason reason;
	struct wait_cause cause;
};

struct recent_log {
	uint64_t count; /* entries are numbered from 1 */
	struct recent_entry entries[ENTRIES];
};

/* Time by label, or by the reason of a wait. */
struct shares {
	size_t count;
	struct share_of_wait {
		const struct label *label;
		enum wait_reason reason;
		uint64_t ns;
	} all[SHARES_MAX];
};

/* What is found out about one thread's time since `from_ns`. */
struct inquiry {
	uint64_t from_ns, now_ns;
	const uint64_t *waited_ns; /* the thread's, now */
	struct shares labels, reasons;
	uint64_t activity_ns[ACTIVITIES]; /* at least so long */
	struct wait_cause inherited;
};

static struct recent_entry *add_entry(struct analyzer *analyzer, struct traced_thread *thread,
				      uint64_t start_ns)
{
	if (unlikely(!analyzer->recent) &&
	    !(analyzer->recent = analyzer_got(analyzer, calloc(1, sizeof(struct recent_log)))))
		return NULL;

	struct recent_entry *entry =
		&analyzer->recent->entries[++analyzer->recent->count % ENTRIES];

	entry->previous = thread->recent;
	thread->recent = analyzer->recent->count;
	entry->start_ns = start_ns;
	entry->end_ns = analyzer->now_ns;
	memcpy(entry->waited_ns, thread->waited_ns, sizeof(entry->waited_ns));
	return entry;
}

void recent_add_span(struct analyzer *analyzer, const struct span *span)
{
	struct recent_entry *entry = add_entry(analyzer, span->thread, span->start_ns);

	if (entry)
		entry->label = span->label;
}

void recent_add_wait(struct analyzer *analyzer, struct traced_thread *thread,
		     enum wait_reason reason, const struct wait_cause *cause)
{
	struct recent_entry *entry = add_entry(analyzer, thread, thread->waiting_since_ns);

	if (!entry)
		return;
	entry->waited_ns[thread->state == THREAD_FOREIGN ? WAIT_FOREIGN : WAIT_BLOCKED] +=
		analyzer->now_ns - thread->since_ns;
	entry->label = NULL;
	entry->reason = reason;
	waker_assign(&entry->cause.by, cause->by);
	entry->cause = *cause;
}

static bool is_same_cause(const struct wait_cause *a, const struct wait_cause *b)
{
	return a->label == b->label && a->activity == b->activity && a->reason == b->reason &&
	       a->on_child == b->on_child && (a->on_child || a->by.id == b->by.id);
}

void wait_cause_add(struct wait_cause *sum, const struct wait_cause *cause)
{
	if (sum->ns && is_same_cause(sum, cause)) {
		sum->ns += cause->ns;
	} else if (cause->ns > sum->ns) {
		waker_assign(&sum->by, cause->by);
		*sum = *cause;
	}
}

static void add_share(struct shares *shares, struct share_of_wait share)
{
	for (struct share_of_wait *known = shares->all; known < shares->all + shares->count;
	     known++) {
		if (known->label == share.label && known->reason == share.reason) {
			known->ns += share.ns;
			return;
		}
	}
	if (shares->count < SHARES_MAX)
		shares->all[shares->count++] = share;
}

/* Of the spans that took over half of the time, the shortest lies inside the others. */
static struct share_of_wait find_majority(const struct shares *shares, uint64_t whole_ns)
{
	struct share_of_wait found = {0};

	for (size_t i = 0; i < shares->count; i++) {
		if (shares->all[i].ns > whole_ns / 2 && (!found.ns || shares->all[i].ns < found.ns))
			found = shares->all[i];
	}
	found.ns = min_u64(found.ns, whole_ns);
	return found;
}

/* The thread's times are known since `since_ns`. Any of them may lie before the wait began. */
static void note_times(struct inquiry *inquiry, uint64_t since_ns, const uint64_t *waited_ns)
{
	const uint64_t doubt_ns = inquiry->from_ns - min_u64(inquiry->from_ns, since_ns);
	uint64_t ns[ACTIVITIES] = {[ACTIVITY_RUNNING] = inquiry->now_ns - since_ns};

	for (size_t i = 0; i < WAITS; i++) {
		ns[ACTIVITY_RUNNABLE + i] = inquiry->waited_ns[i] - waited_ns[i];
		ns[ACTIVITY_RUNNING] -= min_u64(ns[ACTIVITY_RUNNING], ns[ACTIVITY_RUNNABLE + i]);
	}
	for (size_t i = 0; i < ACTIVITIES; i++)
		inquiry->activity_ns[i] =
			max_u64(inquiry->activity_ns[i], ns[i] - min_u64(ns[i], doubt_ns));
}

static void note_entry(struct inquiry *inquiry, const struct recent_entry *entry)
{
	const uint64_t ns = entry->end_ns - max_u64(entry->start_ns, inquiry->from_ns);
	struct wait_cause cause = entry->cause;

	if (entry->label) {
		add_share(&inquiry->labels, (struct share_of_wait){entry->label, .ns = ns});
		return;
	}
	add_share(&inquiry->reasons, (struct share_of_wait){NULL, entry->reason, ns});
	/* Likewise, the part of that wait before ours may have been all of this cause. */
	cause.ns -= min_u64(cause.ns, entry->end_ns - entry->start_ns - ns);
	wait_cause_add(&inquiry->inherited, &cause);
}

static void inquire(const struct analyzer *analyzer, const struct traced_thread *thread,
		    struct inquiry *inquiry)
{
	const struct recent_log *log = analyzer->recent;
	const struct span *span = thread->top;
	uint64_t number = thread->recent;

	if (thread->known_since_ns && thread->known_since_ns >= analyzer->whole_since_ns &&
	    !thread->was_carried)
		note_times(inquiry, thread->known_since_ns, (uint64_t[WAITS]){0});
	for (size_t depth = 0; span && depth < OUTER_DEPTH_MAX / 2; span = span->below, depth++)
		add_share(&inquiry->labels,
			  (struct share_of_wait){span->label,
						 .ns = inquiry->now_ns -
						       max_u64(span->start_ns, inquiry->from_ns)});
	for (size_t step = 0; number && number + ENTRIES > log->count && step < STEPS_MAX; step++) {
		const struct recent_entry *entry = &log->entries[number % ENTRIES];

		if (entry->end_ns >= analyzer->whole_since_ns && thread->state != THREAD_UNKNOWN)
			note_times(inquiry, entry->end_ns, entry->waited_ns);
		if (entry->end_ns <= inquiry->from_ns)
			break;
		note_entry(inquiry, entry);
		number = entry->previous;
	}
}

struct wait_cause recent_find_cause(struct analyzer *analyzer, const struct traced_thread *waker,
				    const struct traced_thread *thread)
{
	struct inquiry inquiry = {thread->waiting_since_ns, analyzer->now_ns, waker->waited_ns};
	const uint64_t wait_ns = inquiry.now_ns - inquiry.from_ns;

	inquire(analyzer, waker, &inquiry);

	const struct share_of_wait span = find_majority(&inquiry.labels, wait_ns);
	const struct share_of_wait wait = find_majority(&inquiry.reasons, wait_ns);
	struct wait_cause *inherited = &inquiry.inherited;
	struct wait_cause cause = {
		wait.ns,
		span.label,
		{waker->name, waker->id, true},
		.reason = wait.reason,
		.on_child = thread_is_child_of(waker, thread_newest_span(thread)->thread)};

	/* The log's entry keeps the name alive for long enough. */
	thread_name_release(inherited->by.name);
	if (inherited->ns > wait_ns / 2) {
		inherited->on_child &= cause.on_child;
		if (!inherited->label && inherited->on_child)
			inherited->label = cause.label;
		return *inherited;
	}
	if (wait.ns)
		cause.activity =
			wait.reason == WAIT_REASON_FOREIGN ? ACTIVITY_FOREIGN : ACTIVITY_BLOCKED;
	for (size_t i = ACTIVITY_RUNNING; !cause.activity && i < ACTIVITIES; i++) {
		if (inquiry.activity_ns[i] > wait_ns / 2) {
			cause.activity = i;
			cause.ns = inquiry.activity_ns[i];
		}
	}
	cause.ns = span.label ? span.ns : cause.ns;
	return cause;
}

void recent_finish(struct analyzer *analyzer)
{
	for (size_t i = 0; analyzer->recent && i < ENTRIES; i++)
		thread_name_release(analyzer->recent->entries[i].cause.by.name);
	free(analyzer->recent);
}
