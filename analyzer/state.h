/*
 * The analyzer's state. Events add to the figures of the current interval of time, which lie in the
 * labels, threads and capabilities themselves. A cut brings whatever is open up to the present,
 * and drains the interval as deltas into the totals and into every period.
 */
#pragma once

#include <errno.h>

#include "analyzer/analyzer.h"
#include "analyzer/heap/decoder.h"
#include "analyzer/history/period.h"
#include "analyzer/history/trends.h"
#include "analyzer/spans/text.h"
#include "base/clock.h"
#include "snapshot/tally.h"

#define NOTICES_MAX 16
#define FINISHED_MEMORY 1024
#define WINDOWS_MAX 64
#define RECENT_BITS 10 /* of the index of a cache in front of a table */

/* Spans and waits of this length get the closer look that would cost too much for all. */
#define NOTABLE_NS NS_PER_MS

struct limits {
	size_t names, name_bytes;
	size_t names_reserved; /* so many of those are kept for sites that prove to be hot */
	size_t open_spans, orphan_spans;
	size_t threads, thread_rows;
	size_t period_bytes;
	size_t stacks;
};

#define LAST_ERROR_SIZE 160

struct error_burst {
	uint64_t start_ns;
	uint32_t count_before, errors;
};

struct label {
	struct name name;
	struct short_name short_name; /* zeroed until a message has named it */
	uint32_t open[2];             /* Haskell spans, then native ones */
	uint64_t active_mark_ns;      /* label_clock() when SPAN_ACTIVE_NS was last brought up */
	uint64_t slow_from_ns;   /* a shorter span is among nobody's slowest, and is no window */
	struct trigger *trigger; /* or NULL */
	bool in_interval;
	bool is_window;
	bool has_states;   /* a span of it ran on a thread whose scheduling we see */
	bool has_threads;  /* a span of it ran on a thread that we can tell from others */
	bool is_ambiguous; /* the log does not tell which of its open spans a stop ends */
	bool is_handed; /* a span of it was stopped by another thread than the one that began it */
	bool is_joined; /* a span of it worked for one on another thread, by their subscript */
	uint8_t ends_seen; /* counts only the first few */
	const struct site *site;
	struct tally_row
		row;      /* has the histogram of its durations; see also `labels_hold_totals` */
	uint64_t counted; /* SPAN_COUNT at the last turn of the trends, less what was drained since
			   */
	uint64_t figures[SPAN_FIGURES];
	struct error_burst burst;
	char *last_error; /* or NULL */
};

enum gauge_kind {
	GAUGE_COUNTER,
	GAUGE_MARK
};

/* A counter or a mark. */
struct gauge {
	struct name name;
	bool in_interval, has_value;
	uint8_t places; /* those of a counter's first value */
	uint64_t figures[COUNTER_FIGURES];
};

struct site {
	struct span_key key;     /* no label until it is used for a span */
	struct gauge *gauges[2]; /* as a counter, and as a mark */
	struct site_view view;
	struct strview storage;
	uint32_t labels_seen; /* while it is folded: the count of labels at its last look-up */
	uint64_t hash;        /* of its name: the subscript of its spans while it is folded */
	uint64_t heat_ns;     /* of those spans */
};

/* What each span needs comes first, so that it lies in few cache lines. */
struct span {
	struct span *below, *above; /* on its thread */
	struct label *label;
	struct traced_thread *thread;
	struct span_context *context; /* or NULL */
	struct label *outermost;      /* of its thread when it opened */
	uint64_t subscript;
	uint32_t busy_children; /* those that have a span open */
	uint32_t note;          /* the stopwatch's to use */

	uint64_t waited_ns[WAITS];        /* its thread's, at settled_ns */
	uint64_t earlier_waits_ns[WAITS]; /* its own, up to then */

	uint64_t start_ns, settled_ns;
	struct span_attributes *attributes; /* or NULL, as in a spare span */
	struct cds_list_head by_age;
	struct cds_list_head children; /* the threads that work for it */
	bool is_indexed, is_reported, was_handed, was_stopped_elsewhere;
	bool is_interleaved; /* with other coroutines, so it is not known to be inside any span */
	bool is_text, is_window;
	uint8_t subscript_form;
	uint64_t unknown_ns; /* its time so far in which a native thread's state was not seen */

	struct cds_list_head by_key, by_subscript; /* if is_indexed */
	struct cds_list_head orphans;              /* if its thread has finished */
	uint32_t request_id;                       /* or 0 */
	struct request_facts request;              /* if it has one */
	struct otel_span *otel;                    /* or NULL; with it, `request` has a trace id */
	char id_text[ID_TEXT_SIZE];                /* for SUBSCRIPT_ID */
};

/* A thread, as a wait or a slow span remembers it. */
struct waker {
	struct thread_name *name; /* or NULL */
	uint32_t id;
	bool is_known;
};

/* Where the time of a wait went: what the thread that ended it, or one before that, was doing. */
struct wait_cause {
	uint64_t ns;               /* 0 if nothing is known */
	const struct label *label; /* or NULL */
	struct waker by;
	uint8_t activity; /* enum thread_activity */
	uint8_t reason;   /* if that is ACTIVITY_BLOCKED */
	bool on_child;
};

/* A thread wakes one or more others. */
struct release {
	struct waker by;
	uint64_t time_ns;
	uint64_t turn_ns; /* when that thread began to run */
};

struct past_wait {
	uint64_t from_ns, until_ns;
	struct release release;
};

#define SAMPLED_STATES (THREAD_BLOCKED + 1)

/* A native thread's latest sampled stretch. With no `until_ns`, only its next can't be earlier. */
struct sampled_stretch {
	uint64_t from_ns, until_ns;
	uint64_t others_ns[SAMPLED_STATES]; /* for each state, the most that was not in it */
};

/* A native thread's wait that a timer has ended. It goes on if the thread soon waits again. */
struct timed_out_wait {
	uint64_t length_ns; /* 0 if there is none */
	uint64_t ended_ns;
	uint16_t stop_status;
};

/* One native thread wakes several others. */
struct wake_burst {
	uint32_t waker;
	uint64_t from_ns;
};

struct traced_thread {
	uint32_t id;
	uint8_t state; /* enum thread_state */
	bool native;
	bool unknown_thread;  /* stands for what a capability runs while the log does not say */
	bool drained;         /* there is a delta of it */
	bool was_carried;     /* by a checkpoint, so `waited_ns` starts there */
	uint16_t stop_status; /* of its latest stop */
	uint32_t note;        /* the observer's to use */
	uint64_t changed_ns;  /* when it entered its state */
	uint64_t waiting_since_ns;          /* the same, also if that was before the trace began */
	uint64_t since_ns, stopped_mark_ns; /* the time and gc_pause_clock() when last settled */
	uint64_t waited_ns[WAITS];
	struct span *top;
	uint64_t top_since_ns;
	uint64_t heard_ns;                /* when a site last began or ended a span on it */
	struct cap *cap;                  /* where it runs, or last did; or NULL */
	uint64_t known_since_ns;          /* we saw all that it did after this */
	struct cds_list_head in_interval; /* `next` is NULL when it is not */
	struct thread_name *name;         /* or NULL */
	const struct label *forked_in;    /* the newest span of its parent then, or NULL */
	uint64_t figures[THREAD_FIGURES];

	/* black_holes.c */
	uint32_t holder;                 /* of the last black hole that it blocked on, or 0 */
	const struct label *holder_span; /* that thread's newest span then, or NULL */

	/* groups.c */
	uint64_t born_ns;                         /* when the trace first showed it */
	const struct thread_group *recalled_from; /* if it was forgotten: its likely group */
	/* requests.c */
	struct span *served, *made; /* those that are on it; or NULL */
	uint32_t stand_ins;         /* those that are open for it, if it is native */
	bool is_event_loop;
	bool is_stand_in; /* it counts as native, and has the id and name of the real thread */
	bool stands_for_native;

	/* outer.c */
	struct span *works_for; /* the newest open span in which it was forked, or NULL */
	struct cds_list_head siblings;

	/* native.c */
	struct sampled_stretch stretch;
	struct timed_out_wait timed_out;
	bool is_wait_sampled; /* it is blocked, and the scheduler did not tell us so */

	/* waits.c */
	uint64_t recent;            /* the number of its latest entry in recent.c, or 0 */
	struct past_wait last_wait; /* the last that one of the program's threads ended */
	uint64_t blocked_mark_ns;   /* gc_pause_clock() when it blocked */
	uint64_t early_wakeup_ns;   /* or 0 */
	uint32_t early_waker;
};

/* The span in which a thread ran for long. */
struct stall_place {
	const struct label *label, *outermost; /* NULL if there was none */
	struct instance *instance;
	uint64_t turn_ns; /* when the thread began to run */
	uint64_t end_ns;
};

struct cap {
	struct cap *next; /* by number */
	uint16_t number;
	struct traced_thread *running; /* never NULL */
	uint32_t latest_id;            /* of the thread that it ran last */
	uint64_t figures[CAP_FIGURES];
	bool in_gc, disabled;
	bool events_lost; /* we lost its events, and have had none since */
	int generation;   /* of the collection that it leads, if logged before its end; else -1 */
	uint64_t requested_ns, gc_start_ns, gc_mark_ns, last_gc_ns;
	enum gc_phase phase; /* this and the next three are for an observer of phases */
	uint64_t phase_start_ns;
	bool leads, has_phases;
	uint64_t added_ns; /* if the program added it as it ran; else 0 */
	uint64_t off_mark_ns;
	uint64_t slop;                              /* of the last collection that it led */
	uint64_t allocated, sparks[SPARK_COUNTERS]; /* the runtime's running totals */
	bool has_allocated, has_sparks;             /* it has logged them since we last joined */
	struct traced_thread unknown_thread;
	struct stall_place long_turn; /* of the running thread, if that span has ended since */
	uint64_t read_turn_ns, turn_cpu_wait_ns; /* the turn that the last CPU reading fell in */
};

struct window {
	const struct span *span;
	struct period *period;
};

struct thread_table {
	struct map by_key;                              /* see thread_key() */
	struct traced_thread *recent[1 << RECENT_BITS]; /* by the low bits of the id; or NULL */
	struct cds_list_head in_interval;
	struct traced_thread *spare;
	uint64_t others[THREAD_FIGURES]; /* of short-lived threads that get no delta of their own */
	uint64_t finished_ns;            /* when a Haskell thread last finished */
	uint32_t finished[FINISHED_MEMORY]; /* each id plus 1, by its low bits */
	uint32_t forgotten_below; /* a thread with a lower id may have been counted before */
	size_t forgotten_count;   /* of the forgotten threads that are still alive */
	struct names forgotten;   /* the same, by group */
	struct names peak_groups; /* of all threads, when there were `peak_count` at `peak_ns` */
	size_t peak_count;
	uint64_t peak_ns;
};

struct wait_table {
	struct map totals;                           /* by a packed struct wait_key */
	struct wait_total *recent[1 << RECENT_BITS]; /* by a hash of the key; or NULL */
	struct buffer in_interval;                   /* of struct wait_total * */
	struct names wakers;
	bool has_managers; /* the runtime has threads for timers and I/O */
};

struct function_table {
	struct buffer all;     /* of struct function, by its index less FRAME_NOTES */
	struct map frames;     /* by key */
	struct buffer centres; /* of uint32_t: the frames of cost centres, by id; or 0 */
	struct buffer objects; /* of struct strview, by id: a name and a build id */
	struct region memory;  /* of the strings */
	size_t bytes;
};

/* Of GHC's time profile. */
struct tick_clock {
	bool is_on;
	uint64_t tick_ns;         /* 0 if the log does not give it */
	uint64_t first, first_ns; /* in that case, the first tick that we saw */
};

struct otel_table {
	struct map by_serial, by_id; /* of open spans */
	struct map instruments;      /* by id */
	uint64_t damaged_messages, unnamed_metrics;
};

struct deadlock {
	struct buffer members; /* see deadlocks.c */
	size_t left_out;
	uint64_t found_ns, broken_ns; /* the latter is 0 while it lasts */
};

/* NOLINTNEXTLINE(*.Padding): there is only one, and its fields go by the file that owns them */
struct analyzer {
	uint64_t now_ns;
	uint64_t next_cut_ns;
	uint64_t late_until_ns; /* when an event last came much too late, or 0 */
	int error;
	uint32_t flags; /* enum snapshot_flag */
	struct limits limits;
	struct analyzer_opts opts;

	/* spans.c */
	struct names labels;
	struct buffer labels_in_interval;    /* of struct label * */
	struct cds_list_head spans, orphans; /* oldest first */
	size_t span_count, orphan_count;
	uint64_t in_spans_mark_ns; /* while any is open: when RUN_IN_SPANS_NS was brought up */
	struct span *spare_spans;
	struct buffer requests;           /* of struct span *, by id */
	struct cds_list_head *span_index; /* by key; filled only when a stop needs it */
	uint64_t whole_since_ns;          /* nothing was lost after this; 0 if nothing ever was */
	uint64_t cut_ns;                  /* where the first capability's events stop short, or 0 */
	struct span_syntax syntax;
	struct run_scratch *run_scratch;                 /* NULL until the first run */
	struct map_slot recent_labels[1 << RECENT_BITS]; /* by short_name_hash() */
	bool spans_are_plain; /* they are charged to their labels, and have no observer */
	/*
	 * While there is no period, the labels of a saved log are not drained: each label's own row
	 * is its row in the totals. With many labels, that saves most of the work and memory.
	 */
	bool labels_hold_totals;
	bool threads_are_observed; /* see notify_thread() */

	/* attributes.c */
	struct span_attributes *spare_attributes;
	struct region error_texts;

	/* context.c and slowest.c */
	struct span_context *spare_contexts;
	struct buffer slowest; /* from the start */
	size_t instance_bytes, instance_stack_bytes;

	/* gc.c */
	struct buffer caps;         /* of struct cap *, by number plus 1: the first is CAP_NONE's */
	struct cap *first_cap;      /* a list, since damage can leave wide gaps between numbers */
	struct cap *caps_seen[256]; /* by the low bits of the number */
	size_t caps_with_lost_events;
	size_t caps_in_gc;
	size_t caps_requesting;
	bool is_pausing; /* there is a capability of either kind */
	uint64_t pausing_since_ns, pause_clock_ns;
	uint64_t stopped_ns;     /* of the collections that have ended */
	struct pause_view pause; /* the latest, if `has_paused` */
	uint64_t stopped_mark_ns;
	struct histogram pauses;
	uint64_t run[RUN_FIGURES];
	uint64_t generations[SNAPSHOT_GENERATIONS][GENERATION_FIGURES];
	uint64_t live_bytes, size_bytes;
	bool has_paused, has_gc_stats;
	bool live_is_last;       /* no collection has started since live_bytes was logged */
	uint64_t cycle_start_ns; /* of the non-moving collector; 0 between cycles */

	/* sites.c and gauges.c */
	struct buffer sites;    /* of struct site *, by number */
	size_t site_bytes;      /* of their strings */
	struct names gauges[2]; /* counters, then marks */
	struct buffer gauges_in_interval[2];

	/* intervals.c */
	bool started, has_events, done, awaits_exit;
	bool joined; /* the runtime's running totals began before we did */
	uint64_t start_ns;
	struct buffer deltas; /* drained, and not yet distributed */
	struct tally totals;
	struct cds_list_head periods;
	struct period *history, *every;
	uint64_t every_due_ns;
	struct window windows[WINDOWS_MAX];
	size_t window_count;

	struct thread_table threads;
	struct wait_table waits;
	struct recent_log *recent; /* NULL until its first entry */
	struct stall_list *stalls; /* likewise */
	struct wake_burst wake_burst;
	struct trends trends;
	struct deadlock searched_deadlock, broken_deadlock;
	struct map black_holes; /* the longest waits for one, by the index of their span's label */
	struct heap_profile heap;
	struct function_table functions;
	struct tick_clock ticks;
	struct otel_table otel;
	struct stack_profiler *stack_profiler; /* NULL until its first message */
	bool has_own_samples;
	struct stack_tally stacks; /* of the current interval */

	uint64_t paused_mark_ns; /* while tracing is paused: when RUN_UNTRACED_NS was brought up */

	/* triggers.c */
	struct triggers *triggers;      /* NULL if there have never been any */
	const struct snapshot *offence; /* for the snapshot that is being built */
	const struct thread_dump *dump; /* likewise */

	/* about.c */
	uint32_t pid;
	struct strview program, rts;
	struct strview arguments; /* with NULs between */
	struct rts_setup setup;
	bool has_setup; /* there has been an EVENT_RTS_SETUP */
	uint64_t unix_ns_at_zero;
	struct strview notices[NOTICES_MAX];
	size_t notice_count;
	uint64_t unknown_events, short_events, foreign_messages; /* that were skipped */
};

static inline void analyzer_check(struct analyzer *analyzer, int err)
{
	if (unlikely(err))
		analyzer->error = err;
}

/* Passes on the result of an allocation, and notes a failure. */
static inline void *analyzer_got(struct analyzer *analyzer, void *allocated)
{
	analyzer_check(analyzer, allocated ? 0 : -ENOMEM);
	return allocated;
}

/* Another core may have written the batch, so a loop over it fetches what comes later. */
static ALWAYS_INLINE void event_prefetch_later(const struct event *event)
{
	__builtin_prefetch((const char *)event + 1024);
}

/* The length of all GC pauses so far, each from its request. */
static inline uint64_t gc_pause_clock(const struct analyzer *analyzer)
{
	return analyzer->pause_clock_ns +
	       (unlikely(analyzer->is_pausing) ? analyzer->now_ns - analyzer->pausing_since_ns : 0);
}

/* For how much of that a capability was in a collection. */
static inline uint64_t gc_stopped_ns(const struct analyzer *analyzer)
{
	return analyzer->stopped_ns +
	       (unlikely(analyzer->caps_in_gc) ? analyzer->now_ns - analyzer->pause.start_ns : 0);
}
