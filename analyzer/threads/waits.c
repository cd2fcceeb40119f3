#include "analyzer/threads/waits.h"

#include "analyzer/notify.h"
#include "analyzer/spans/charges.h"
#include "analyzer/threads/black_holes.h"
#include "analyzer/threads/recent.h"
#include "analyzer/threads/stall_list.h"
#include "analyzer/threads/threads.h"

#define ROWS_MAX 8192
#define LABEL_BITS 18
#define WAKER_BITS 13
#define REASON_BITS 8

struct wait_total {
	uint64_t key;
	bool in_interval;
	uint64_t figures[WAIT_FIGURES];

	/* The latest release. The threads that were waiting for it together are a convoy. */
	struct release release;
	uint32_t convoy_threads;
	uint64_t convoy_ns;
};

static bool starts_with(struct strview text, const char *start)
{
	return text.size >= strlen(start) && !memcmp(text.bytes, start, strlen(start));
}

struct thread_name *thread_name_create(struct strview text)
{
	struct thread_name *name =
		text.size ? calloc(1, sizeof(*name) + text.size + STRVIEW_PADDING) : NULL;

	if (!name)
		return NULL;
	name->references = 1;
	name->text = (struct strview){memcpy(name + 1, text.bytes, text.size), text.size};
	name->serves = starts_with(text, "TimerManager") ? WAIT_REASON_TIMER
		       : starts_with(text, "IOManager")  ? WAIT_REASON_IO
							 : WAIT_REASON_MVAR;
	return name;
}

enum wait_reason wait_reason_of(enum stop_status status)
{
	switch (status) {
	case STOP_MVAR:
	case STOP_READ_MVAR:
		return WAIT_REASON_MVAR;
	case STOP_STM:
		return WAIT_REASON_STM;
	case STOP_BLACK_HOLE:
		return WAIT_REASON_BLACK_HOLE;
	case STOP_READ:
	case STOP_WRITE:
		return WAIT_REASON_IO;
	case STOP_DELAY:
		return WAIT_REASON_TIMER;
	case STOP_THROW_TO:
		return WAIT_REASON_THROW_TO;
	case STOP_FOREIGN_CALL:
		return WAIT_REASON_FOREIGN;
	default:
		return system_call_name(status) ? (enum wait_reason)status : WAIT_REASON_UNKNOWN;
	}
}

enum wait_reason wait_reason_so_far(const struct analyzer *analyzer, enum stop_status status)
{
	return status == STOP_MVAR && analyzer->waits.has_managers ? WAIT_REASON_UNKNOWN
								   : wait_reason_of(status);
}

static uint64_t key_for(const struct span *span, uint32_t waker, enum wait_reason reason)
{
	uint64_t labels = span ? (uint64_t)(span->outermost->name.index + 1) << LABEL_BITS |
					  (span->label->name.index + 1)
			       : 0;

	return (labels << WAKER_BITS | waker) << REASON_BITS | reason;
}

struct wait_key wait_key_unpack(uint64_t key)
{
	return (struct wait_key){
		.reason = key % (1 << REASON_BITS),
		.waker = (key >> REASON_BITS) % (1 << WAKER_BITS),
		.label = (key >> (REASON_BITS + WAKER_BITS)) % (1 << LABEL_BITS),
		.outermost = key >> (REASON_BITS + WAKER_BITS + LABEL_BITS),
	};
}

static uint32_t waker_number(struct analyzer *analyzer, struct waker waker)
{
	if (!waker.name)
		return waker.is_known ? WAKER_UNNAMED : WAKER_UNKNOWN;
	if (!waker.name->waker_number) {
		struct name *name =
			analyzer_got(analyzer, names_intern(&analyzer->waits.wakers,
							    waker.name->text, (struct strview){0}));

		waker.name->waker_number = name ? WAKER_NAMED + name->index : WAKER_UNNAMED;
	}
	return waker.name->waker_number;
}

/* Past the limit, a new row keeps only its reason. */
static NOINLINE struct wait_total *row_for(struct analyzer *analyzer, uint64_t key)
{
	struct wait_total *row = map_get(&analyzer->waits.totals, key);

	if (!row && analyzer->waits.totals.count >= ROWS_MAX) {
		key = key_for(NULL, WAKER_FOLDED, wait_key_unpack(key).reason);
		row = map_get(&analyzer->waits.totals, key);
	}
	if (row)
		return row;
	row = calloc(1, sizeof(*row));
	if (!row || !map_put(&analyzer->waits.totals, key, row)) {
		free(row);
		return analyzer_got(analyzer, NULL);
	}
	row->key = key;
	return row;
}

static void join_convoy(struct wait_total *row, const struct release *release, uint64_t from_ns,
			uint64_t wait_ns)
{
	if (row->release.turn_ns != release->turn_ns || row->release.by.id != release->by.id ||
	    from_ns > row->release.time_ns) {
		row->release = *release;
		row->convoy_threads = 1;
		row->convoy_ns = wait_ns;
		return;
	}
	row->convoy_threads++;
	row->convoy_ns = max_u64(row->convoy_ns, wait_ns);

	uint64_t rank = min_u64(row->convoy_ns / NS_PER_US, UINT32_MAX) << 32;
	uint64_t *figures = row->figures;

	figures[WAIT_CONVOY] = max_u64(figures[WAIT_CONVOY], rank | row->convoy_threads);
}

/*
 * Which thread caused a wait. If the waker was itself blocked for most of that time, as in a queue
 * for a lock, the cause is the thread that caused the waker's wait.
 */
static struct release trace_back(const struct analyzer *analyzer, const struct traced_thread *waker,
				 uint64_t from_ns)
{
	const struct past_wait *past = &waker->last_wait;

	if (past->release.by.is_known && past->release.time_ns >= from_ns &&
	    2 * (past->until_ns - max_u64(past->from_ns, from_ns)) >= analyzer->now_ns - from_ns)
		return past->release;
	return (struct release){
		{waker->name, waker->id, true}, analyzer->now_ns, waker->changed_ns};
}

/* Between taking a lock and passing it on, a native thread may wait briefly for other things. */
static bool outweighs(const struct past_wait *past, uint64_t now_ns)
{
	return past->release.by.is_known &&
	       past->until_ns - past->from_ns > now_ns - past->until_ns;
}

/* The wait was mostly pauses for GC or stalls, and would have been short without them. */
static bool is_caused_by_runtime(const struct analyzer *analyzer,
				 const struct traced_thread *thread, uint64_t wait_ns)
{
	uint64_t stopped_ns = gc_pause_clock(analyzer) - thread->blocked_mark_ns;

	if (unlikely(analyzer->stalls) && wait_ns >= analyzer->opts.slow_ns / 2)
		stopped_ns = max_u64(stopped_ns,
				     stalls_overlap_ns(analyzer, thread, thread->waiting_since_ns));
	return stopped_ns > wait_ns / 2 && wait_ns < stopped_ns + analyzer->opts.slow_ns / 2;
}

/* Adds the thread's wait to its span and to a row. NULL when memory runs out. */
static ALWAYS_INLINE struct wait_total *count_wait(struct analyzer *analyzer,
						   const struct traced_thread *thread,
						   enum wait_reason reason, struct waker waker)
{
	const uint64_t wait_ns = analyzer->now_ns - thread->waiting_since_ns;

	if (thread->top && span_context_of(analyzer, thread->top))
		span_context_add_wait(thread->top->context, wait_ns, reason, waker);

	uint64_t key = key_for(thread->top, waker_number(analyzer, waker), reason);
	struct wait_total **recent =
		&analyzer->waits.recent[key * HASH_FACTOR >> (64 - RECENT_BITS)];
	struct wait_total *row = *recent;

	if (unlikely(!row || row->key != key) && !(row = *recent = row_for(analyzer, key)))
		return NULL;
	if (unlikely(!row->in_interval))
		row->in_interval = analyzer_got(
			analyzer, buffer_append(&analyzer->waits.in_interval, &row, sizeof(row)));
	row->figures[WAIT_COUNT]++;
	row->figures[WAIT_TOTAL_NS] += wait_ns;
	row->figures[WAIT_MAX_NS] = max_u64(row->figures[WAIT_MAX_NS], wait_ns);
	return row;
}

static NOINLINE void on_notable_wait(struct analyzer *analyzer, struct traced_thread *thread,
				     const struct traced_thread *waker, enum wait_reason reason)
{
	struct wait_cause cause = {0};

	if (waker && !thread_is_manager(waker) && thread_newest_span(thread))
		cause = recent_find_cause(analyzer, waker, thread);
	if (thread->top && span_context_of(analyzer, thread->top)) {
		wait_cause_add(&thread->top->context->cause, &cause);
		thread->top->context->blocked_in_gc_ns +=
			thread->native ? 0 : gc_pause_clock(analyzer) - thread->blocked_mark_ns;
	}
	recent_add_wait(analyzer, thread, reason, &cause);
	if (analyzer->stalls && !thread->native &&
	    (reason == WAIT_REASON_TIMER || reason == WAIT_REASON_IO))
		stalls_on_wakeup(analyzer, waker ? waker->cap : thread->cap, thread);
}

static NOINLINE void notify_wait_counted(const struct analyzer *analyzer,
					 const struct traced_thread *thread,
					 const struct wait_total *row, struct waker waker,
					 uint32_t direct_waker, bool in_convoy)
{
	if (row)
		OBSERVER_CALL(analyzer, wait_counted,
			      &(struct wait_view){row->key, thread->waiting_since_ns, thread->id,
						  waker.id, direct_waker,
						  thread_is_shown_native(thread), waker.is_known,
						  in_convoy ? row->convoy_threads : 0});
}

void waits_on_end(struct analyzer *analyzer, struct traced_thread *thread,
		  const struct traced_thread *waker)
{
	uint64_t from_ns = thread->waiting_since_ns, wait_ns = analyzer->now_ns - from_ns;
	enum wait_reason reason = likely(thread->stop_status == STOP_MVAR)
					  ? WAIT_REASON_MVAR
					  : wait_reason_of(thread->stop_status);
	struct release release = {0};

	settle_parent(analyzer, thread);
	if (unlikely(reason == WAIT_REASON_BLACK_HOLE))
		black_holes_note_wait(analyzer, thread);
	if (!waker && thread->early_wakeup_ns)
		waker = threads_find(analyzer, thread->early_waker, false);
	thread->early_wakeup_ns = 0;
	if (waker && thread_is_manager(waker)) {
		/* With -threaded, timers and sockets use MVars. Their waits are no convoy. */
		release.by = (struct waker){waker->name, waker->id, true};
		reason = reason == WAIT_REASON_MVAR ? waker->name->serves : reason;
	} else if (waker) {
		release = trace_back(analyzer, waker, from_ns);
		if (!thread->native || !outweighs(&thread->last_wait, analyzer->now_ns)) {
			waker_assign(&thread->last_wait.release.by, release.by);
			thread->last_wait = (struct past_wait){from_ns, analyzer->now_ns, release};
		}
	} else if (!thread->native) {
		/* An exception, as from a timeout, ends a wait with no wake-up in the log. */
		reason = wait_reason_so_far(analyzer, thread->stop_status);
	}
	if (wait_ns >= NOTABLE_NS)
		on_notable_wait(analyzer, thread, waker, reason);

	struct wait_total *row = count_wait(analyzer, thread, reason, release.by);
	const bool in_convoy =
		row && release.time_ns && !is_caused_by_runtime(analyzer, thread, wait_ns);

	if (in_convoy)
		join_convoy(row, &release, from_ns, wait_ns);
	OBSERVE_VIEW(analyzer, wait_counted, thread, row, release.by, waker ? waker->id : 0,
		     in_convoy);
}

void waits_on_return(struct analyzer *analyzer, struct traced_thread *thread)
{
	settle_parent(analyzer, thread);
	/* The managers are idle in such a call. */
	if (thread_is_manager(thread))
		return;
	if (analyzer->now_ns - thread->waiting_since_ns >= NOTABLE_NS)
		on_notable_wait(analyzer, thread, NULL, WAIT_REASON_FOREIGN);

	const struct wait_total *row =
		count_wait(analyzer, thread, WAIT_REASON_FOREIGN, (struct waker){0});

	OBSERVE_VIEW(analyzer, wait_counted, thread, row, (struct waker){0}, 0, false);
}

void waits_describe_ongoing(const struct analyzer *analyzer, struct buffer *deltas)
{
	const struct traced_thread *thread;

	for (size_t at = 0; (thread = map_next(&analyzer->threads.by_key, &at));) {
		uint64_t wait_ns = analyzer->now_ns - thread->waiting_since_ns;
		uint64_t figures[WAIT_FIGURES] = {
			[WAIT_COUNT] = 1, [WAIT_TOTAL_NS] = wait_ns, [WAIT_MAX_NS] = wait_ns};

		if (thread->top && thread_is_waiting(thread) && !analyzer->opts.matching_only)
			delta_drain(deltas, DELTA_WAIT,
				    key_for(thread->top, WAKER_NOT_YET,
					    wait_reason_so_far(analyzer, thread->stop_status)),
				    figures, (struct strview){0}, NULL);
	}
}

void waits_drain(struct analyzer *analyzer)
{
	for (size_t i = 0; i < BUFFER_COUNT(&analyzer->waits.in_interval, struct wait_total *);
	     i++) {
		struct wait_total *row =
			BUFFER_ITEMS(&analyzer->waits.in_interval, struct wait_total *)[i];

		delta_drain(&analyzer->deltas, DELTA_WAIT, row->key, row->figures,
			    (struct strview){0}, NULL);
		row->in_interval = false;
	}
	analyzer->waits.in_interval.size = 0;
}

void waits_finish(struct analyzer *analyzer)
{
	struct wait_total *row;

	for (size_t at = 0; (row = map_next(&analyzer->waits.totals, &at));)
		free(row);
	map_finish(&analyzer->waits.totals);
	buffer_finish(&analyzer->waits.in_interval);
	names_finish(&analyzer->waits.wakers);
}
