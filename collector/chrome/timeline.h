/* Takes one trace's spans, counters and marks in any order, and gives events in time order. */
#pragma once

#include "base/sorter.h"
#include "eventlog/event.h"

enum item_kind {
	ITEM_SPAN,
	ITEM_OPEN_SPAN, /* it lasts to the end of the trace */
	ITEM_ABANDONED_SPAN,
	ITEM_END, /* with no beginning */
	ITEM_MARK,
	ITEM_COUNTER,
};

struct item {
	int64_t time_ns, end_ns;
	int64_t value; /* a counter's digits; a span's subscript; the kind of span that an end makes
			*/
	uint32_t thread, site; /* a counter's `site` is its index among the trace's counters */
	uint32_t kind : 3;
	uint32_t places : 5; /* of a counter's value */
	uint32_t detail_size : 11;
	uint32_t attributes_size : 13; /* they follow the detail */
	uint32_t name_hash;            /* of half an async span, if it has a name; else 0 */
};

/* Room for a detail, and the attributes of a span's beginning and of its end. */
#define ITEM_TEXT_MAX 8192

static inline size_t item_text_size(const struct item *item)
{
	return (size_t)item->detail_size + item->attributes_size;
}

/* Zero it, and set the first five fields. */
struct chrome_timeline {
	int (*take)(void *context, const struct event_batch *batch);
	/* Called before each item. */
	void (*declare_thread)(struct chrome_timeline *timeline, uint32_t thread);
	void (*put_counter)(struct chrome_timeline *timeline, const struct item *item);
	void *context;
	void (*put_attributes)(struct chrome_timeline *timeline, uint32_t thread,
			       struct strview packed);
	int error;

	uint64_t now_ns; /* of the events. The next trace starts here */
	struct buffer events;
	size_t event_count;

	struct sorter halves, items;
	struct item last_span;
	uint64_t ties;       /* spans just before that one, with the same start and end */
	struct buffer begun; /* each a detail, then its struct item */
	uint64_t pairing_key;
	struct buffer ends; /* a heap */
	uint64_t shift_ns, last_ns, serial;
	bool has_shift;
};

void timeline_add(struct chrome_timeline *timeline, const struct item *item, const char *detail);

/* An ITEM_OPEN_SPAN or an ITEM_END. An end closes the innermost of its key that has its name. */
void timeline_add_half(struct chrome_timeline *timeline, uint64_t key, const struct item *item,
		       const char *detail);

/* Turns all the items that were added into events. */
void timeline_drain(struct chrome_timeline *timeline);

/* Drops the items that were added. */
void timeline_discard(struct chrome_timeline *timeline);

/* Adds an event at `now_ns`. */
void timeline_put(struct chrome_timeline *timeline, struct payload payload);

/* Passes the events to `take`. Returns `error`. */
int timeline_flush(struct chrome_timeline *timeline);
void timeline_finish(struct chrome_timeline *timeline);
