/*
 * Polls live sources, and passes their events on in time order, once no earlier event can come.
 * It belongs to one thread, except where said. Times are in the merge's base.
 */
#pragma once

#include "collector/source.h"

struct collector;

/* Each returns 0, or a negative errno that ends the drain. */
struct collector_sink {
	void *context;
	int (*feed)(void *context, const struct event_batch *batch);
	int (*advance)(void *context, uint64_t time_ns); /* every earlier event has been fed */
};

/*
 * Time 0 is when clock_now_ns() was `origin_ns`. With `foreign_clock`, the events are on a clock
 * that we cannot read. A poll's watermark then starts at TIME_NEVER and is on that clock; all other
 * times here stay on ours, and count as drained once a poll has left nothing waiting.
 */
int collector_create(uint64_t origin_ns, bool foreign_clock, struct collector **out);
void collector_destroy(struct collector *collector);

uint64_t collector_origin_ns(const struct collector *collector);

/* From any thread. The collector then owns the source. */
void collector_add_source(struct collector *collector, struct source *source);

/* Ends collector_sleep(). From any thread or a signal handler. */
void collector_wake(struct collector *collector);

uint64_t collector_now_ns(const struct collector *collector);

/* The traced process ended when clock_now_ns() was this, so the trace ends there too. */
void collector_stop_clock(struct collector *collector, uint64_t clock_ns);

/* Tells the sources, later ones too. */
void collector_retune(struct collector *collector, struct source_tuning tuning);

/* The GHC runtime that a source reads, until the next poll; or NULL. */
const struct ghc_memory *collector_ghc_memory(struct collector *collector);

/* The symbols that a source has read already, if any does. They last as long as the collector. */
struct code_library *collector_code_library(struct collector *collector);

/* Polls every source. Returns the error of one that has just failed; the others carry on. */
int collector_poll(struct collector *collector, bool last);

/* Whether the latest poll left more to take at once; and whether a source said it was exhausted. */
bool collector_is_behind(const struct collector *collector);
bool collector_is_exhausted(const struct collector *collector);

/* Whether every source has finished its last poll. */
bool collector_has_ended(const struct collector *collector);

/* Feeds the sink up to the watermark, or to `limit_ns` if that is earlier. */
int collector_drain(struct collector *collector, uint64_t limit_ns,
		    const struct collector_sink *sink);

/*
 * If the sources have a backlog, polls them on another thread for a moment, and meanwhile feeds the
 * sink on this one, up to `limit_ns`. A drain must follow. Returns the sink's error.
 */
int collector_sprint(struct collector *collector, uint64_t limit_ns,
		     const struct collector_sink *sink, int *poll_failure);

/* The time before which everything has been drained. It never falls. */
uint64_t collector_drained_ns(const struct collector *collector);

/* When the sources want their next poll. */
uint64_t collector_next_poll_ns(const struct collector *collector);

/* Sleeps for as long as the sources allow, but not past `until_ns`. */
void collector_sleep(struct collector *collector, uint64_t until_ns);

/* Sleeps for so long, whatever the sources ask. */
void collector_doze(struct collector *collector, uint64_t length_ns);
