/* Observes an analyzer, and makes an activity of the whole log or of each window in it. */
#pragma once

#include "analyzer/analyzer.h"
#include "report/timed/activity.h"

struct watcher;

struct watcher_opts {
	const char *window;      /* as in a message: a label, perhaps after a subscript */
	uint64_t from_ns, to_ns; /* as in analyzer_opts */
	uint32_t buckets;        /* 0 for totals alone */
	/* With buckets, when each activity will end. A watcher with no `take` finds that out. */
	const uint64_t *ends;
	size_t end_count;
	bool by_label, adds_overlaps, wants_uncovered, wants_finalizers;
	/* The activity lasts for the call. A result other than 0 stops the watcher. */
	int (*take)(void *context, struct activity *activity);
	void *context;
};

#define UNMATCHED_NAMED 5

/* Starts with no stop, or stops with no start. The first few labels are counted one by one. */
struct unmatched {
	uint64_t count;
	struct {
		const struct name *label;
		uint64_t count;
	} named[UNMATCHED_NAMED];
};

struct watcher_results {
	struct analyzer *analyzer;
	struct buffer ends; /* of uint64_t, one for each activity */
	struct unmatched stray_stops, open_spans, abandoned_spans;
	bool has_events, ended_in_gc;
};

int watcher_create(const struct watcher_opts *opts, struct watcher **out);
void watcher_destroy(struct watcher *watcher);

/* Both return 0, a negative errno, or what `take` gave. */
int watcher_feed(struct watcher *watcher, const struct event_batch *batch);
int watcher_end(struct watcher *watcher);

const struct watcher_results *watcher_results(const struct watcher *watcher);
