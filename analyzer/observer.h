/*
 * For output that needs each span, thread state or pause, and not only a snapshot's figures. An
 * observer gets read-only views as the analyzer goes, and can ask it questions at any time.
 */
#pragma once

#include "base/names.h"
#include "eventlog/event.h"
#include "snapshot/draft.h"
#include "snapshot/heap_sample.h"
#include "snapshot/snapshot.h"
#include "snapshot/stack_tally.h"

struct analyzer;

struct thread_view {
	uint32_t id;
	uint8_t state; /* enum thread_state */
	bool native;
	uint16_t stop_status; /* of its latest stop; 0 before the first */
	uint32_t *note;       /* a word for the observer to write, 0 in a new thread */
	uint16_t cap;         /* while it runs; always, if it is unknown */
	bool is_unknown;      /* it stands for whatever runs on `cap` while the log does not say */
	uint64_t since_ns;    /* when it entered its state */
	struct strview label; /* may be empty */
};

/* What a span's thread does when it is not running. */
enum wait {
	WAIT_RUNNABLE,
	WAIT_GC,
	WAIT_BLOCKED,
	WAIT_FOREIGN,
	WAITS,
};

struct span_view {
	const struct name *label; /* lasts as long as the analyzer */
	uint64_t subscript;       /* with analyzer_folded_label(), a hash of the true name */
	bool has_subscript;
	const char *id_text; /* a subscript that is no signed number, as written; or NULL */
	struct thread_view thread;
	uint64_t id; /* no other open span has it, but a later one may */
	uint64_t start_ns;
	uint64_t outer_start_ns; /* of the span round it on its thread, or TIME_NEVER */
	bool is_innermost;
	bool was_handed; /* it has been on more than one thread */
	bool has_length; /* the log tells which stop was its own */
	bool has_waits;
	bool has_failed;
	uint32_t attributes_dropped;
	struct strview attributes;           /* so far: see eventlog/attributes.h */
	const struct request_facts *request; /* NULL unless it is one */
	uint64_t unknown_ns;                 /* as `waits_ns` */
	uint64_t waits_ns[WAITS]; /* at its end, unless the analyzer is `matching_only` */
};

enum span_end {
	SPAN_END_STOPPED,
	SPAN_END_ABANDONED,
	SPAN_END_STILL_OPEN, /* at analyzer_end() */
};

/* A wait that ends now. */
struct wait_view {
	uint64_t key; /* of its deltas */
	uint64_t start_ns;
	uint32_t thread, waker; /* in a convoy, the waker is the thread at its head */
	uint32_t direct_waker;  /* in a convoy, the thread before this one */
	bool native, has_waker;
	uint32_t convoy_threads; /* that have waited for its release so far; 0 if none counts */
};

/*
 * A GC pause runs from the request to stop until the world goes on. From `start_ns` on, at least
 * one capability is in the collection: ghc-events-analyze counts only that part.
 */
struct pause_view {
	uint64_t requested_ns;
	uint64_t start_ns, end_ns; /* the end is TIME_NEVER while it lasts */
	uint64_t earlier_ns;       /* that part of all the pauses before it */
	int generation;            /* the oldest that it collected, or -1 */
	bool is_nonmoving_sync;
};

/* A clock that stands still during collections, for any time since this one began or ended. */
static inline uint64_t pause_clock_ns(const struct pause_view *latest, uint64_t time_ns)
{
	return latest->start_ns - latest->earlier_ns +
	       (latest->end_ns == TIME_NEVER ? 0 : time_ns - latest->end_ns);
}

/* What a capability does for a collection. */
enum gc_phase {
	GC_PHASE_WORKING,
	GC_PHASE_WAITING,
	GC_PHASE_SYNCING, /* it has asked for the collection, and others have yet to stop */
};

#define SPARK_COUNTERS 6

struct spark_view {
	uint16_t cap;
	uint64_t rises[SPARK_COUNTERS]; /* of created, dud, overflowed, converted, GC'd, fizzled */
	uint64_t pool;
};

/*
 * For an observer that only times spans and Haskell threads. It is quicker, as no views are made.
 * It needs every function and a `matching_only` analyzer, and takes the place of `span_opened`,
 * `span_ended` and `thread_changing`. `note` is the observer's own word in the span or thread.
 */
struct stopwatch {
	void (*span_opened)(void *context, uint64_t now_ns, const struct name *label,
			    uint64_t subscript, uint32_t *note, bool native);
	void (*span_ended)(void *context, uint64_t now_ns, const struct name *label,
			   uint64_t subscript, uint32_t *note, enum span_end end);

	void (*thread_appeared)(void *context, uint64_t now_ns, uint32_t id);
	void (*thread_resumed)(void *context, uint64_t now_ns, uint32_t id, uint32_t *note);
	void (*thread_stopped)(void *context, uint64_t now_ns, uint32_t id, uint32_t *note);
	void (*thread_finished)(void *context, uint64_t now_ns, uint32_t id);
};

/*
 * Any function may be NULL. Each is also called before `from_ns`. `now_ns` never falls, even for an
 * event that comes late. A view lasts for the call.
 */
struct observer {
	void *context;

	/* Each event, before the analyzer takes it. */
	void (*event)(void *context, uint64_t now_ns, const struct event *event);

	void (*span_opened)(void *context, uint64_t now_ns, const struct span_view *span);
	void (*span_ended)(void *context, uint64_t now_ns, const struct span_view *span,
			   enum span_end end);
	/* The span has only a label, a subscript and a thread. */
	void (*stop_unmatched)(void *context, uint64_t now_ns, const struct span_view *span);
	void (*marked)(void *context, uint64_t now_ns, const struct name *name);

	/*
	 * The view has the state that ends now. A thread starts in THREAD_UNKNOWN, and goes back to
	 * it when we lose track of it and at analyzer_end().
	 */
	void (*thread_changing)(void *context, uint64_t now_ns, const struct thread_view *thread,
				enum thread_state next);
	/* Also for a thread that has finished. */
	void (*thread_labelled)(void *context, uint64_t now_ns, uint32_t id, bool native,
				struct strview label);

	/* Not of a `matching_only` analyzer. */
	void (*wait_counted)(void *context, uint64_t now_ns, const struct wait_view *wait);

	/* A pause begins or ends. */
	void (*pause_changed)(void *context, uint64_t now_ns, const struct pause_view *pause);
	/* Each pause once more, when the next begins: GHC may log its generation after its end. */
	void (*pause_completed)(void *context, uint64_t now_ns, const struct pause_view *pause);
	/* A capability's whole part in a collection ends; and each phase of that part. */
	void (*cap_collected)(void *context, uint64_t now_ns, uint16_t cap, uint64_t start_ns);
	void (*gc_phase_ended)(void *context, uint64_t now_ns, uint16_t cap, enum gc_phase phase,
			       uint64_t start_ns);
	void (*sparks_counted)(void *context, uint64_t now_ns, const struct spark_view *sparks);

	/* Each whole census between `from_ns` and `to_ns`; the last may come at analyzer_end(). */
	void (*heap_sampled)(void *context, uint64_t now_ns, const struct heap_sample *sample);

	/* Its frames are for analyzer_describe_frame(). */
	void (*stack_sampled)(void *context, uint64_t now_ns, const struct sampled_stack *stack);

	const struct stopwatch *stopwatch; /* or NULL */
};

/* What is known of the run so far. */
struct run_view {
	uint32_t flags;         /* enum snapshot_flag */
	uint32_t pid;           /* or 0 */
	struct strview program; /* may be empty */
	uint64_t start_ns, unix_ns_at_zero;
	uint64_t whole_since_ns; /* no event was lost after this; 0 if none ever was */
	bool is_in_gap;          /* a capability lost events, and has had none since */
};

struct run_view analyzer_run(const struct analyzer *analyzer);

/* A span's place among the open spans. Each is the `id` of one, or 0. */
struct span_neighbours {
	uint64_t outer; /* the span that it is inside, perhaps on another thread */
	uint64_t inner; /* the next one on its thread, which outlasts it */
};

/* Ask both in `span_ended`. The second adds the samples in the span, at any depth, to `stacks`. */
struct span_neighbours analyzer_span_neighbours(struct analyzer *analyzer,
						const struct span_view *view);
void analyzer_span_stacks(const struct span_view *view, struct stack_tally *stacks);

enum thread_presence {
	THREAD_IS_ALIVE,
	THREAD_HAS_FINISHED,     /* lately */
	THREAD_MAY_BE_FORGOTTEN, /* the analyzer dropped threads of such ids, to save memory */
	THREAD_IS_UNSEEN,
};

/* Sets `out`, unless it is NULL, for a thread that is alive. */
enum thread_presence analyzer_find_thread(const struct analyzer *analyzer, uint32_t id, bool native,
					  struct thread_view *out);

/* Whether this Haskell thread is alive, and no event has been lost since its creation. */
bool analyzer_saw_creation(const struct analyzer *analyzer, uint32_t id);

enum wait_reason wait_reason_of(enum stop_status status);

/*
 * What a blocked thread waits for. With -threaded, timers and sockets use MVars, and only the waker
 * tells them apart: that is the thread on `waker_cap`, or CAP_NONE if the wait has not ended.
 */
enum wait_reason analyzer_reason_for(const struct analyzer *analyzer,
				     const struct thread_view *thread, uint16_t waker_cap);

struct cap_view {
	bool exists, in_gc;
	bool has_thread; /* it is known to run `thread` */
	uint32_t thread;
};

struct cap_view analyzer_cap(const struct analyzer *analyzer, uint16_t number);

/* Every capability's number is below this. */
size_t analyzer_cap_limit(const struct analyzer *analyzer);

/* Labels are numbered from 0, in the order of their first use. */
size_t analyzer_label_count(const struct analyzer *analyzer);
const struct name *analyzer_label(const struct analyzer *analyzer, size_t index);

/* The label that stands for all those past the limit, or NULL. */
const struct name *analyzer_folded_label(const struct analyzer *analyzer);

#define LABEL_NONE UINT32_MAX

/* After a snapshot: indices to free(), most time first, then LABEL_NONE. NULL without memory. */
uint32_t *analyzer_rank_labels(const struct analyzer *analyzer);

/* The prefix of the messages that start a span, or of those that stop one. */
const char *analyzer_span_prefix(const struct analyzer *analyzer, bool starts);

/* With one of those prefixes, or of GHC's phases, or of the package `opentelemetry`. */
bool analyzer_is_span_message(const struct analyzer *analyzer, struct strview text);

/* GHC repeats the messages of its phases as markers, and adds one with its allocation counter. */
bool marker_is_of_ghc_phase(struct strview text);

/* A subscript is a signed 64-bit number with white space and a label after it. Else it is 0. */
struct strview span_text_split(struct strview text, uint64_t *subscript);

/* A place in native code. Its texts last as long as the analyzer. */
struct site_view {
	uint32_t number, line;
	struct strview name, category, file;
};

/* NULL if the site has not been defined. */
const struct site_view *analyzer_find_site(const struct analyzer *analyzer, uint32_t number);

/* Names a site that has not been defined after its number. NULL when memory runs out. */
const struct site_view *analyzer_get_site(struct analyzer *analyzer, uint32_t number);

static inline struct strview analyzer_site_name(struct analyzer *analyzer, uint32_t number)
{
	const struct site_view *site = analyzer_get_site(analyzer, number);

	return site ? site->name : (struct strview){""};
}

/* The first site that used the label, or NULL. */
const struct site_view *analyzer_label_site(const struct analyzer *analyzer,
					    const struct name *label);

/* Ask at the end, as a definition may come after its use. A text may lie in `room`. */
struct function_view analyzer_describe_frame(const struct analyzer *analyzer, uint32_t frame,
					     char room[FUNCTION_ROOM]);

/* The same, for a draft that is to have the analyzer's stacks. */
struct frame_source analyzer_frame_source(const struct analyzer *analyzer);

/* Bytes from the trace. Any but the name may be empty. */
struct heap_band_text {
	struct strview name;   /* a label, the innermost cost centre, or an info table's binding */
	struct strview module; /* these two of a cost centre or an info table */
	struct strview place;
	struct strview table, closure_type, type; /* of an info table; the second is a number */
	struct strview stack;                     /* "leaf/caller/...", of a cost-centre stack */
};

enum heap_breakdown heap_breakdown(const struct analyzer *analyzer);

/* Past the limit, one band named NAMES_OTHERS stands for all new ones. */
size_t heap_band_count(const struct analyzer *analyzer);

/*
 * Ask after analyzer_end(), as a definition may come after its use. The texts last until the next
 * of these calls, and are empty for a cost centre or an info table that was never defined.
 */
struct heap_band_text heap_band_describe(struct analyzer *analyzer, uint32_t band);
struct heap_band_text heap_cost_centre_describe(struct analyzer *analyzer, uint32_t id);
struct heap_band_text heap_info_table_describe(struct analyzer *analyzer, uint64_t address);

/* False if the band is no stack; else gives its cost centres, big-endian, the innermost first. */
bool heap_band_stack(const struct analyzer *analyzer, uint32_t band, struct strview *ids);
