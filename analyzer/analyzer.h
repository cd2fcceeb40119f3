/* One pass over events in time order, in bounded memory. An analyzer belongs to one thread. */
#pragma once

#include "analyzer/observer.h"
#include "analyzer/trigger_rules.h"
#include "snapshot/tally.h"

struct analyzer;

/* A stretch of time that is being measured apart from the rest. */
struct period;

/* Takes the snapshots that the analyzer makes for `every_ns` and `window`. */
struct snapshot_taker {
	void *context;
	/* Asked as each occurrence of `window` starts; false skips that one. */
	bool (*has_room)(void *context);
	void (*take)(void *context, struct snapshot *snapshot); /* now owns it */
};

#define START_PREFIX_DEFAULT "START "
#define STOP_PREFIX_DEFAULT "STOP "

/* Zero means the default, or off. Strings are copied. */
struct analyzer_opts {
	uint64_t unix_ns_at_zero;       /* until an event tells the wall clock */
	uint64_t history_ns, bucket_ns; /* keep a rolling history */
	uint64_t every_ns;              /* a snapshot of each such period */
	const char *window;             /* a snapshot of each occurrence of this span */
	struct snapshot_taker taker;
	const char *start_prefix, *stop_prefix; /* until an event tells them */
	uint64_t from_ns, to_ns; /* the figures cover only this stretch, without its last instant */
	uint64_t slow_ns;        /* the least time that a finding blames */
	size_t label_limit;      /* fewer span names than the usual limit */
	struct observer observer;
	const char *program; /* these two override what the events say */
	uint32_t pid;
	bool live;      /* time starts at 0, not at the first event; and the smaller limits apply */
	bool picture;   /* no history: keep the whole run in at most some hundred buckets */
	bool by_detail; /* a detail is part of its span's name; no trends or slowest are kept */
	bool detail_attribute; /* a detail is its span's attribute `detail` */
	bool classic_syntax;   /* only the spans and subscripts that ghc-events-analyze knows */
	bool matching_only; /* for an observer that needs no trends, or figures of spans or waits */
};

/*
 * For each analyzer that this process creates from now on, whatever its options and events say.
 * Either may be NULL. They are not copied.
 */
void analyzer_choose_prefixes(const char *start, const char *stop);

int analyzer_create(const struct analyzer_opts *opts, struct analyzer **out);
void analyzer_destroy(struct analyzer *analyzer);

/* Both return 0 or -ENOMEM, after which the figures can no longer be trusted. */
int analyzer_feed(struct analyzer *analyzer, const struct event_batch *batch);
/* Says that every event before this time has been fed. */
int analyzer_advance(struct analyzer *analyzer, uint64_t time_ns);

/*
 * Takes `history_ns`, `bucket_ns`, `every_ns`, `slow_ns` and `window` anew. Another bucket starts
 * the history afresh; another `every` hands over the period that is under way.
 */
int analyzer_retune(struct analyzer *analyzer, const struct analyzer_opts *opts);

uint64_t analyzer_now_ns(const struct analyzer *analyzer);

/*
 * Appends events, laid out as in a batch, from which another analyzer can take over at the present
 * time: its figures then start there. The second gives only the names of sites, threads and
 * functions.
 */
int analyzer_write_checkpoint(struct analyzer *analyzer, struct buffer *events);
int analyzer_write_names(const struct analyzer *analyzer, struct buffer *events);

/* `to_ns` has come: events are ignored from here on. */
bool analyzer_is_done(const struct analyzer *analyzer);

/* The same, unless it still wants what GHC logs at exit: biographies, and ticky counters' names. */
bool analyzer_needs_no_more(const struct analyzer *analyzer);

/*
 * No event follows: hands over the `every` period and the `window` that are under way, and tells
 * the observer of whatever is still open. Snapshots can still be taken.
 */
int analyzer_end(struct analyzer *analyzer);

enum snapshot_scope {
	SCOPE_TOTALS,  /* from the start, with no buckets */
	SCOPE_HISTORY, /* the rolling history (or the `picture`), with its buckets */
	SCOPE_VIEW, /* totals from the start, with the history's latest buckets and recent rates */
	SCOPE_THREADS, /* totals, to which a session adds the stacks of waiting threads */
	SCOPE_COUNTS,  /* totals. A session leaves out the instances that the client has had. */
	SCOPE_METRICS, /* the same, to which a session adds `recent_findings` */
};

int analyzer_snapshot(struct analyzer *analyzer, enum snapshot_scope scope, struct snapshot **out);

/* Totals, with only the slow instances that ended at `since_ns` or later. */
int analyzer_snapshot_since(struct analyzer *analyzer, uint64_t since_ns, struct snapshot **out);

/* The deltas behind the last snapshot: added up, and for each bucket of the history, then NULL. */
const struct tally *analyzer_totals(const struct analyzer *analyzer);
const struct buffer *analyzer_bucket_deltas(const struct analyzer *analyzer, size_t bucket);

/* What the deltas of this kind and key are about. */
struct delta_subject analyzer_describe_key(const struct analyzer *analyzer, enum delta_kind kind,
					   uint64_t key);

/* Starts a period at the analyzer's present time. */
int analyzer_period_open(struct analyzer *analyzer, struct period **out);

/* Ends and frees it. `out` gets its figures and buckets, unless it is NULL. */
int analyzer_period_close(struct analyzer *analyzer, struct period *period, struct snapshot **out);

/* How often analyzer_take_offence() should be asked, while there are triggers. */
#define TRIGGER_PACE_NS (20 * NS_PER_MS)

/* A trigger that stays as it was keeps its state. Returns 0 or -ENOMEM. */
int analyzer_set_triggers(struct analyzer *analyzer, const struct trigger_rules *rules);

/*
 * An offence whose window, from its start_ns to its end_ns, is over; or NULL. One that began before
 * `hurry_ns` does not wait for that. The caller frees it.
 */
struct snapshot *analyzer_take_offence(struct analyzer *analyzer, uint64_t hurry_ns);

#define IDLE_TRIGGER_TEXT_MAX 192

/* Words on each trigger whose span has not occurred. Start `cursor` at 0. False after the last.
 */
bool analyzer_next_idle_trigger(const struct analyzer *analyzer, size_t *cursor,
				char text[IDLE_TRIGGER_TEXT_MAX]);

/* How many have passed a limit and will have no report. */
uint64_t analyzer_offenders_skipped(const struct analyzer *analyzer);
uint64_t analyzer_offenders_reported(const struct analyzer *analyzer);

/* SCOPE_HISTORY, with the offender. */
int analyzer_snapshot_offence(struct analyzer *analyzer, const struct snapshot *offence,
			      struct snapshot **out);

/* Whether it follows so many threads and open spans that a replay's copy would take over 5 MB. */
bool analyzer_is_crowded(const struct analyzer *analyzer);
