/*
 * The figures for one period. A snapshot is immutable and is one allocation with no pointers in it,
 * so it goes to another thread or down a socket as it is: snapshot->size bytes, released with
 * free().
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/buckets.h"
#include "base/names.h"
#include "snapshot/figure_table.h"
#include "snapshot/rts_setup.h"

#include "eventlog/schema.h"
#include "eventlog/system_calls.h"

/* A figure that the source cannot give. */
#define FIGURE_NONE UINT64_MAX

/* Raise the thousands with any change to the layout, other than a new line in the figure table. */
#define SNAPSHOT_LAYOUT (36000 + (int)FIGURE_LIST_LENGTH(ALL_FIGURE_LISTS))

#define HISTORY_BUCKETS_MAX 10000

#define SNAPSHOT_GENERATIONS 8 /* older generations count as the last of these */

/* Rows are sent as they are, so a `zero` field fills any gap that would be padding. */

/* Names a string, for snapshot_text(). Its bytes come from the trace: escape them. */
struct text_ref {
	uint32_t at;
};

/* Names one value per bucket, for snapshot_strip(). */
struct strip_ref {
	uint32_t number;
};

/* Names the bins of a histogram, for histogram_read(). Zeroed means none. */
struct bins_ref {
	uint32_t at, size;
};

/* Names rows of another table, for snapshot_range(). */
struct row_range {
	uint32_t first, count;
};

#define FUNCTION_TEXT_MAX 1024 /* a longer name is cut */
#define SHARES_OF_A_SPAN 16    /* it lists so many functions by self time, and so many by total */

/* What a frame of a stack stands for: a function, a span or a note. No two have one name. */
struct function_row {
	struct text_ref name, file; /* the file may be empty, and the line 0 */
	struct text_ref object;     /* the program or library; a span's category; or empty */
	struct text_ref build_id;   /* in hex, of the object of a FUNCTION_UNNAMED; or empty */
	uint32_t line;
	uint32_t flags;   /* enum function_flag */
	uint64_t address; /* as the object's symbols count */
};

/* The same, outside a snapshot. These texts have no padding. */
struct function_view {
	struct strview name, file, object, build_id;
	uint32_t line, flags;
	uint64_t address;
};

/* For the name that is made for a FUNCTION_UNNAMED. */
#define FUNCTION_ROOM 256

/* The most CPU time first. */
struct stack_row {
	struct row_range frames; /* the outermost first: the spans, and then the functions */
	uint64_t samples, cpu_ns;
};

/* The most self time first. A function's total is of the stacks that have it anywhere. */
struct share_row {
	uint32_t function; /* for snapshot_function() */
	uint32_t zero;
	uint64_t self_samples, total_samples;
	uint64_t self_ns, total_ns;
};

/* Zeroed if there was no sample. */
struct function_shares {
	struct row_range rows;
	uint64_t samples, cpu_ns; /* of them all */
};

/* Largest total_ns first. */
struct span_row {
	struct text_ref name, category; /* the category may be empty */
	struct text_ref file;           /* with `line`, a native span's first site; else empty */
	uint32_t line;
	struct text_ref last_error; /* of the latest that failed and said why; or empty */
	uint32_t zero;
	uint32_t folded;        /* not 0: this row stands for so many names past the limit */
	struct strip_ref strip; /* the share of each bucket that counts as active_ns, 0 to 1 */
	FIGURE_FIELDS(SPAN_FIGURE_LIST)
	struct bins_ref duration_bins;
	struct row_range instances;       /* the slowest first; an open one last */
	uint64_t recent_count;            /* spans that ended in the last `recent_ns` */
	struct function_shares functions; /* with those of the spans inside it */
};

#define SLOWEST_KEPT 10
#define STALLS_KEPT 10
#define SLOW_DEFAULT_NS UINT64_C(100000000)

enum instance_role {
	INSTANCE_SLOWEST = 1 << 0, /* among its label's slowest in the snapshot's period */
	INSTANCE_RECENT = 1 << 1,  /* in SCOPE_VIEW: among the slowest of the rolling history */
	INSTANCE_OPEN = 1 << 2,    /* its label's oldest open span, with its figures so far */
};

enum subscript_form {
	SUBSCRIPT_NONE,
	SUBSCRIPT_SIGNED,
	SUBSCRIPT_ID, /* unsigned, in hex or a UUID */
};

enum wait_reason {
	WAIT_REASON_UNKNOWN,
	WAIT_REASON_MVAR,
	WAIT_REASON_STM,
	WAIT_REASON_BLACK_HOLE,
	WAIT_REASON_IO,
	WAIT_REASON_TIMER,
	WAIT_REASON_THROW_TO,
	WAIT_REASON_FOREIGN,
	WAIT_REASONS,
	WAIT_REASON_CALL = STOP_OTHER_CALL, /* from here on, as for system_call_name() */
};

/* What a thread did for most of some time. After the first two, these follow enum wait. */
enum thread_activity {
	ACTIVITY_UNKNOWN,
	ACTIVITY_RUNNING,
	ACTIVITY_RUNNABLE,
	ACTIVITY_GC,
	ACTIVITY_BLOCKED,
	ACTIVITY_FOREIGN,
	ACTIVITIES,
};

/* What another thread did while a span waited for it. */
struct cause_row {
	uint64_t ns;                        /* 0 if nothing is known */
	struct text_ref span, thread_label; /* may be empty */
	uint32_t thread;
	uint8_t activity, reason; /* the latter for ACTIVITY_BLOCKED */
	uint8_t on_child, native;
};

/* Zeroed for a span that is no request. Times are from its start, and 0 if it was in one call. */
struct request_facts {
	uint64_t trace_id[2];
	uint64_t parent_id;    /* the caller's span in that trace, or 0 */
	uint64_t received_ns;  /* the request's last byte */
	uint64_t answering_ns; /* the response's first */
	uint32_t status;
	uint16_t flags;       /* enum request_flag */
	uint16_t trace_flags; /* of its traceparent */
};

/* One span. Its figures are of its whole length, also where that passes the snapshot's edge. */
struct instance_row {
	uint8_t roles;
	uint8_t native;
	uint8_t more_inner;                        /* `inner` leaves out some shorter spans */
	uint8_t wait_reason;                       /* of its longest wait */
	uint32_t pid;                              /* as in struct thread_row */
	struct text_ref thread_label, waker_label; /* may be empty */
	struct row_range inner; /* the spans inside it, at any depth, by label; the longest first */
	struct row_range messages; /* that its thread logged in it, or in an enclosing span */
	uint64_t thread;           /* or FIGURE_NONE */
	uint64_t waker;            /* the thread that caused its longest wait, or FIGURE_NONE */
	int64_t subscript;         /* or the bits of an unsigned one */
	struct text_ref subscript_text; /* as it was written; empty if there is none */
	uint32_t subscript_form;
	uint64_t start_ns, duration_ns;
	FIGURE_FIELDS(INSTANCE_FIGURE_LIST)
	uint64_t longest_wait_ns;  /* 0 if it never blocked */
	uint64_t stalled_ns;       /* it did not run, while another thread stalled the program */
	uint64_t blocked_in_gc_ns; /* the part of its longer waits that was GC pauses */
	struct cause_row cause;
	struct request_facts request;
	struct function_shares functions;
	struct row_range stacks;
	struct row_range attributes; /* in the order in which they were last set */
	uint32_t attributes_dropped, has_failed;
};

struct attribute_row {
	struct text_ref name, value;
	uint32_t is_number;
};

enum notice_scope {
	NOTICE_OF_ANY, /* true of several processes if any of them has it */
	NOTICE_OF_ALL, /* only if all of them have it */
};

struct notice_row {
	struct text_ref text;
	uint32_t scope; /* enum notice_scope */
};

struct inner_row {
	struct text_ref name;
	uint32_t zero;
	uint64_t count, total_ns;
};

/* A thread ran for long without yielding, and others had to wait. The longest first. */
struct stall_row {
	uint64_t start_ns, duration_ns;
	uint64_t cpu_wait_ns; /* of all its process's threads about then; 0 if that was not read */
	uint64_t thread;      /* or FIGURE_NONE */
	struct text_ref thread_label;
	struct text_ref span, outermost; /* where it ran, or else was forked; may be empty */
	uint32_t pid;                    /* as in struct thread_row */
	struct row_range instance;       /* of `span`, if it ran in one */
	uint32_t held_threads;           /* at least so many, unless it stopped the world */
	uint16_t cap;
	uint8_t stops_world; /* a collection waited for it, and so did every other thread */
	uint8_t is_open;
};

enum waker_kind {
	WAKER_UNKNOWN, /* the log does not tell */
	WAKER_NOT_YET, /* these threads are still waiting */
	WAKER_UNNAMED, /* threads with no label */
	WAKER_FOLDED,  /* all the wakers past the limit on names */
	WAKER_NAMED,
};

/* The waits that ended in the period, at their full length, by where, why and who ended them. */
struct wait_row {
	struct text_ref span, outermost; /* the thread's newest and oldest open span */
	struct text_ref waker;           /* for WAKER_NAMED; in a convoy, the thread at its head */
	uint8_t in_span, reason;
	uint16_t waker_kind;
	/* The longest time that two or more threads waited for one release; 0 if none did. */
	uint64_t convoy_threads, convoy_ns;
	FIGURE_FIELDS(WAIT_FIGURE_LIST)
};

/* Busiest first: by run_ns, or else by span_ns. The folded row comes last. */
struct thread_row {
	uint32_t id;
	uint32_t pid;           /* in a merged snapshot, its member's; else 0 */
	uint16_t native;        /* 1 if `id` is a kernel thread's, 0 if a Haskell thread's */
	uint16_t state;         /* at end_ns */
	struct text_ref label;  /* may be empty */
	struct strip_ref strip; /* the share of each bucket in run_ns, or else in span_ns */
	uint32_t zero;
	uint64_t folded; /* not 0: this row stands for so many threads; its strip may pass 1 */
	FIGURE_FIELDS(THREAD_FIGURE_LIST)
	uint64_t born_ns, finished_ns; /* clipped to the snapshot's edges */
};

/* Threads that are alive at end_ns, whatever the snapshot's period. The largest group first. */
struct thread_group_row {
	struct text_ref label;     /* with a `*` for each number; may be empty */
	struct text_ref forked_in; /* a span; may be empty */
	uint8_t state, wait_reason, native;
	uint8_t is_estimate; /* past the limit on threads, its count and ages may be off */
	uint32_t zero;
	uint64_t count;
	uint64_t oldest_ns, youngest_ns; /* ages, from when the trace first showed each */
	struct row_range frames;         /* in SNAPSHOT_THREAD_STACKS: the innermost first */
};

#define HELD_SPANS_MAX 256 /* with a row of HELD_BY_THUNK */

enum held_role {
	HELD_IN_CYCLE, /* of black holes */
	HELD_TOGETHER, /* stuck with another, and each may hold what the other waits for */
	HELD_BEHIND,   /* blocked behind one of those two kinds */
	HELD_BY_THUNK, /* its span's longest wait for a black hole, which may have ended */
};

/* A Haskell thread that others hold up. */
struct held_row {
	uint32_t thread;
	uint32_t pid; /* as in struct thread_row */
	uint16_t role, wait_reason;
	struct text_ref thread_label, span, outermost; /* each may be empty */
	struct text_ref holder_label, holder_span;     /* likewise */
	struct row_range instance;                     /* of `outermost` */
	uint64_t holder;                               /* a thread, or FIGURE_NONE */
	uint64_t start_ns, wait_ns;
	uint64_t broken_ns; /* when an exception or the exit ended its deadlock; or 0 */
	uint64_t left_out;  /* further threads, past the limit on rows */
};

struct cap_row {
	uint32_t number;
	uint32_t pid;           /* as in struct thread_row */
	struct strip_ref strip; /* the share of each bucket in run_ns */
	uint32_t disabled;      /* at the end */
	FIGURE_FIELDS(CAP_FIGURE_LIST)
};

#define COUNTER_RESIDENT "resident memory" /* evtap's own, in bytes */

struct counter_row {
	struct text_ref name;
	struct strip_ref strip; /* its highest value in each bucket; NAN before one is known */
	FIGURE_FIELDS(COUNTER_FIGURE_LIST)
	int64_t last, min, max; /* these and the strip are digits, as of a struct decimal */
	uint64_t places;
};

struct mark_row {
	struct text_ref name;
	struct strip_ref strip; /* how many fell in each bucket */
	FIGURE_FIELDS(MARK_FIGURE_LIST)
};

#define TREND_SKETCH 48

enum trend_kind {
	TREND_LIVE, /* bytes, after major collections */
	TREND_RESIDENT,
	TREND_THREADS,
	TREND_RATE, /* a label's spans a second */
	TREND_BAND, /* bytes in a band of the heap profile */
	TREND_KINDS,
};

enum trend_verdict {
	TREND_TOO_EARLY,
	TREND_STEADY,
	TREND_RISING,
	TREND_FALLING,
};

/* It reaches back 24 hours, and a band to the first sample, whatever the snapshot's period. */
struct trend_row {
	struct text_ref name;
	struct text_ref module, place; /* a band's, or a label's category; may be empty */
	uint32_t pid;                  /* as in struct thread_row */
	uint16_t kind;
	uint8_t verdict;
	uint8_t is_leak; /* it rises, and not as in a warm-up, a step in load or a cache that fills
			  */
	uint32_t band;   /* a band's number in its own process; else 0 */
	uint64_t start_ns, end_ns;
	double first, latest, peak;
	double per_hour, growth;    /* the slope after the warm-up, and the total rise */
	float sketch[TREND_SKETCH]; /* evenly, from start_ns to end_ns */
};

struct profile_figures {
	uint64_t breakdown; /* enum heap_breakdown */
	uint64_t sample_count, band_count;
};

/* One of the processes in a merged snapshot. */
struct member_row {
	uint32_t pid, flags;
	struct text_ref program;
	uint32_t cap_count;
	uint64_t start_ns, end_ns, paused_ns;
	uint64_t events, lost_events, span_count, span_ns, open_spans;
	uint64_t recent_ns, recent_span_count;
	uint64_t run_ns; /* of all its capabilities */
	uint64_t gc_stopped_ns, max_pause_ns, allocated_bytes, live_bytes, size_bytes;
};

struct generation_figures {
	FIGURE_FIELDS(GENERATION_FIGURE_LIST)
};

/* A phase of the non-moving collector. */
struct phase_figures {
	FIGURE_FIELDS(SYNC_FIGURE_LIST)
};

/* Meaningless unless the snapshot has SNAPSHOT_HAS_GC. */
struct gc_figures {
	FIGURE_FIELDS(GC_FIGURE_LIST)
	struct bins_ref pause_bins;
	struct generation_figures generations[SNAPSHOT_GENERATIONS];
	struct phase_figures nonmoving_syncs, nonmoving_cycles;
	struct strip_ref strip; /* the share of each bucket in stopped_ns */
};

struct heap_figures {
	FIGURE_FIELDS(HEAP_FIGURE_LIST)
	struct strip_ref allocated_strip; /* bytes allocated in each bucket */
};

struct spark_figures {
	FIGURE_FIELDS(SPARK_FIGURE_LIST)
};

enum offender_kind {
	OFFENDER_NONE,
	OFFENDER_SPAN,
	OFFENDER_GC,
	OFFENDER_LIVE,
};

/* The span, pause or heap size that passed a trigger's limit. */
struct offender {
	uint8_t kind;
	uint8_t is_open;       /* it had not ended by end_ns */
	uint16_t from_history; /* the flight recorder could not give the window round it */
	struct text_ref name;
	struct row_range instance; /* of a span */
	uint64_t start_ns, end_ns;
	uint64_t value, limit; /* nanoseconds, or live bytes */
	uint64_t skipped;      /* others of the same trigger, since its last snapshot */
};

enum snapshot_flag {
	SNAPSHOT_HAS_SCHEDULER = 1 << 0,
	SNAPSHOT_HAS_GC = 1 << 1,
	SNAPSHOT_HAS_SPARKS = 1 << 2,
	SNAPSHOT_CUT = 1 << 3,     /* the log stops short */
	SNAPSHOT_DAMAGED = 1 << 4, /* lost_bytes of it could not be decoded */
	SNAPSHOT_PAUSED = 1 << 5,  /* tracing is paused at end_ns */
	SNAPSHOT_GAPS = 1 << 8,    /* events are missing, though we may not know how many */
};

enum snapshot_table {
	SNAPSHOT_SPANS,
	SNAPSHOT_THREADS,
	SNAPSHOT_THREAD_GROUPS,
	SNAPSHOT_PEAK_GROUPS, /* the largest thread groups, when the threads were last at a peak */
	SNAPSHOT_THREAD_STACKS, /* the parts of thread groups that wait in one stack */
	SNAPSHOT_HELD,
	SNAPSHOT_CAPS,
	SNAPSHOT_COUNTERS,
	SNAPSHOT_MARKS,
	SNAPSHOT_INSTANCES,
	SNAPSHOT_INNER,
	SNAPSHOT_MESSAGES, /* of struct text_ref */
	SNAPSHOT_ATTRIBUTES,
	SNAPSHOT_WAITS,
	SNAPSHOT_STALLS,
	SNAPSHOT_TRENDS,
	SNAPSHOT_BANDS, /* of struct trend_row: the largest and the fastest growing, by growth */
	SNAPSHOT_NOTICES,
	SNAPSHOT_MEMBERS, /* empty unless it came from snapshot_merge() */
	SNAPSHOT_FUNCTIONS,
	SNAPSHOT_STACKS,
	SNAPSHOT_FRAMES, /* of uint32_t, for snapshot_function() */
	SNAPSHOT_SHARES,
	SNAPSHOT_BINS,
	SNAPSHOT_STRIPS,
	SNAPSHOT_TEXT,
	SNAPSHOT_TABLES,
};

struct snapshot {
	uint32_t layout;
	uint32_t flags;
	uint64_t size;

	uint32_t pid;                          /* 0 if unknown */
	struct text_ref program, command, rts; /* each may be empty */
	struct text_ref subject;  /* the span of which this is one occurrence; else empty */
	uint64_t unix_ns_at_zero; /* the wall clock at time 0, or FIGURE_NONE */

	uint64_t start_ns, end_ns;
	uint64_t recent_ns; /* the time before end_ns that the recent_ figures cover */
	uint64_t slow_ns;   /* the least time that a finding blames */
	uint64_t recent_events, recent_allocated_bytes;
	FIGURE_FIELDS(HEAD_FIGURE_LIST)
	FIGURE_FIELDS(PERIOD_FIGURE_LIST)

	uint64_t flight_bytes, flight_ns; /* the flight recorder's size or 0, and its reach */
	uint64_t offenders_reported, offenders_skipped;
	uint8_t recent_findings[16]; /* in SCOPE_METRICS: of the rolling history, by kind */
	struct offender offender;    /* of a snapshot that a trigger took */

	struct rts_setup setup;
	struct gc_figures gc;
	struct heap_figures heap;
	struct profile_figures profile;
	struct spark_figures sparks;
	struct function_shares functions; /* all that were sampled */
	struct row_range stacks;

	/*
	 * Bucket i starts at buckets_start_ns + i * bucket_ns. The last is cut short at end_ns, and
	 * its shares are of what is left. There may be no buckets.
	 */
	uint64_t buckets_start_ns, bucket_ns;
	uint32_t bucket_count;
	struct strip_ref rest_strip; /* the sum for the spans that have no strip of their own */
	struct strip_ref lost_strip; /* above 0 where a bucket lost events */

	struct {
		uint64_t at, count;
	} tables[SNAPSHOT_TABLES];
};

/*
 * Whether `size` bytes from elsewhere are a snapshot that the functions below can read safely, and
 * that takes time and memory in proportion to its size to draw or merge.
 */
bool snapshot_is_valid(const struct snapshot *snapshot, size_t size);

/* Nothing was lost, cut or damaged. */
bool snapshot_is_complete(const struct snapshot *snapshot);

static inline uint64_t snapshot_length_ns(const struct snapshot *snapshot)
{
	return snapshot->end_ns - snapshot->start_ns;
}

/* The time traced, of all members: what a share of GC or of active_ns is out of. */
uint64_t snapshot_process_ns(const struct snapshot *snapshot);

size_t snapshot_enabled_caps(const struct snapshot *snapshot);

/* Never NULL. A NUL in the trace's text reads as U+2400. */
const char *snapshot_text(const struct snapshot *snapshot, struct text_ref text);

static inline bool same_text(const struct snapshot *snapshot, struct text_ref a, struct text_ref b)
{
	return !strcmp(snapshot_text(snapshot, a), snapshot_text(snapshot, b));
}

/* bucket_count values, or NULL: only the busiest rows of a table have a strip. */
const float *snapshot_strip(const struct snapshot *snapshot, struct strip_ref strip);

/* Adds each of the strip's values, times `weight`, to its place in `sums`. */
void snapshot_sum_strip(const struct snapshot *snapshot, struct strip_ref strip, float weight,
			float *sums);

static inline struct bucket_axis snapshot_axis(const struct snapshot *snapshot)
{
	return (struct bucket_axis){snapshot->buckets_start_ns, snapshot->end_ns,
				    snapshot->bucket_ns, snapshot->bucket_count};
}

/* The bucket that holds the time, or the nearest. There must be buckets. */
size_t snapshot_bucket_at(const struct snapshot *snapshot, uint64_t time_ns);

/* The rows that a range names, and in `count` how many of them there are. */
const void *snapshot_range(const struct snapshot *snapshot, enum snapshot_table table,
			   struct row_range range, size_t *count);

/* Never NULL. */
const struct function_row *snapshot_function(const struct snapshot *snapshot, uint32_t index);
struct function_view snapshot_describe_function(const struct snapshot *snapshot, uint32_t index);

/* NULL if the thread is in no span. */
static inline const struct instance_row *held_instance(const struct snapshot *snapshot,
						       const struct held_row *held)
{
	size_t count;
	const struct instance_row *row =
		snapshot_range(snapshot, SNAPSHOT_INSTANCES, held->instance, &count);

	return count ? row : NULL;
}

size_t snapshot_row_size(enum snapshot_table table);

static inline size_t snapshot_count(const struct snapshot *snapshot, enum snapshot_table table)
{
	return snapshot->tables[table].count;
}

/* The table's rows, of the struct that it is named after. */
static inline const void *snapshot_rows(const struct snapshot *snapshot, enum snapshot_table table)
{
	return (const char *)snapshot + snapshot->tables[table].at;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `row` is declared here */
#define snapshot_for_each(type, row, snapshot, table)                                              \
	for (const type *row = snapshot_rows(snapshot, table),                                     \
			*row##_end = row + snapshot_count(snapshot, table);                        \
	     row < row##_end; row++)
/* NOLINTEND(bugprone-macro-parentheses) */
