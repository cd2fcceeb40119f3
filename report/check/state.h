/* A check follows an analyzer, which matches the spans and knows the threads. */
#pragma once

#include <errno.h>

#include "analyzer/analyzer.h"
#include "report/check/check.h"

#define FINDING_TEXT 320
#define NEAR_MISSES 4096

enum finding_kind {
	FOUND_DAMAGE,
	FOUND_CUT,

	FOUND_LATE_EVENT,
	FOUND_CREATED_TWICE,
	FOUND_NEVER_CREATED,
	FOUND_CAP_BUSY,
	FOUND_ON_TWO_CAPS,
	FOUND_NOT_RUNNING,
	FOUND_RUN_IN_GC,
	FOUND_GC_TWICE,
	FOUND_GC_NOT_STARTED,
	FOUND_GC_NEVER_ENDED,
	FOUND_STOP_UNMATCHED,
	FOUND_NEVER_STOPPED,

	/* These are only notes, not faults. */
	FOUND_GAP,
	FOUND_STOP_EXCUSED,
	FOUND_START_EXCUSED,
	FINDING_KINDS,
};

struct log_position {
	uint64_t time_ns, offset;
};

struct finding {
	struct log_position place;
	char text[FINDING_TEXT];
};

struct violations {
	uint64_t count;
	struct buffer earliest; /* of struct finding, in time order */
	struct buffer by_label; /* of uint64_t: for spans, the count of each label */
};

enum knowledge {
	UNKNOWN,
	NO,
	YES,
};

/*
 * What one capability's own events say. Events of two capabilities that have the same time can come
 * in either order, so a clash with another is only suspected until this one has a later event.
 */
struct cap_state {
	enum knowledge running, collecting;
	uint32_t thread;
	struct log_position gc_start;
	uint64_t run_ns; /* when its thread began to run */

	bool suspected;
	enum finding_kind suspicion;
	uint16_t other_cap;
	struct log_position clash;
};

/* An event that lacks an earlier one, which another capability may yet give with the same time. */
struct doubt {
	enum finding_kind kind;
	uint16_t cap;
	uint32_t thread; /* or 0 */
	struct log_position place;
};

/* The latest message of some label that seemed meant to start or stop a span, and did not. */
struct near_miss {
	uint64_t label_hash;
	struct log_position place;
	bool is_harmless;
	char word[15];
};

struct check {
	struct analyzer *analyzer;
	size_t listed;
	int error;
	const uint64_t *next_offset;
	struct log_position here; /* of the present event */
	uint64_t events;
	struct violations findings[FINDING_KINDS];

	bool cut;
	bool exited;             /* not every runtime logs its exit */
	uint64_t last_active_ns; /* when a thread was last created, or logged a message */
	uint64_t latest_ns;      /* since the latest restart */

	/* machines.c */
	struct buffer caps; /* of struct cap_state, by number */
	struct buffer doubts;
	uint64_t gc_seen_ns; /* when a capability last finished a collection */
	uint32_t first_created, last_created;

	/* unmatched.c */
	struct map start_offsets; /* each plus 1, by its span's id */
	uint64_t near_miss_count;
	struct near_miss near_misses[2][NEAR_MISSES]; /* of stops, then of starts */
};

/* Counts a finding, and keeps it if it is among the earliest. */
void check_report(struct check *check, enum finding_kind kind, struct log_position place,
		  const char *format, ...) PRINTF_LIKE(4, 5);

/* As text_fit(). The name alone: its category follows it with no NUL between. */
void check_fit_name(char *copy, size_t size, const struct name *name, size_t width);

void check_count_label(struct check *check, enum finding_kind kind, size_t index, uint64_t count);

/* Change the kind of all findings of one kind, or drop them. */
void check_move(struct check *check, enum finding_kind from, enum finding_kind to);
void check_discard(struct check *check, enum finding_kind kind);

void machines_on_event(struct check *check, const struct event *event);
void machines_forget(struct check *check, uint16_t cap); /* CAP_NONE for all */
void machines_end(struct check *check);

void unmatched_on_message(struct check *check, struct strview text);
void unmatched_observe(struct observer *observer);
