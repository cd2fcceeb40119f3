/*
 * Turns the rings' stamps into CLOCK_MONOTONIC. Every record that is still to be read lies between
 * the last watermark and the present, so a straight line through those two points does: it has no
 * jumps, follows the kernel's corrections, and needs no calibration at start-up.
 */
#pragma once

#include "base/macros.h"
#include "runtime/rings.h"

struct clock_sample {
	uint64_t ticks;
	uint64_t ns;
};

struct ring_clock {
	struct clock_sample from; /* the line starts here */
	uint64_t length_ticks;
	double ns_per_tick;
	struct clock_sample first, latest; /* for the usual rate */
	bool broken;                       /* the ticks have jumped; the line then stays as it is */
};

struct clock_sample clock_sample_tsc(void);

void ring_clock_init(struct ring_clock *clock, struct clock_sample now);

/* For stamps that are CLOCK_MONOTONIC already. */
struct ring_clock ring_clock_identity(uint64_t from_ns, uint64_t to_ns);

/* Ends the line at `now`, which was read after every stamp that will be converted. */
void ring_clock_extend(struct ring_clock *clock, struct clock_sample now);

/* Ends it at `ns` for good, at its old rate, which is right for stamps from before a jump. */
void ring_clock_freeze(struct ring_clock *clock, uint64_t ns);

/* Starts the line at this time: nothing earlier is needed any more. */
void ring_clock_advance(struct ring_clock *clock, uint64_t ns);

/* A record's time. A stamp that is not on the line counts as its nearer end. */
uint64_t ring_clock_convert(struct ring_clock *clock, uint64_t entry);

/* The two steps of that, for stamps on the line: those up to `length_ticks` from its start. */
static inline int64_t ring_clock_ticks(const struct ring_clock *clock, uint64_t entry)
{
	return (int64_t)(entry - (clock->from.ticks << ENTRY_STAMP_SHIFT)) >> ENTRY_STAMP_SHIFT;
}

static inline uint64_t ring_clock_ns(const struct ring_clock *clock, int64_t ticks)
{
	return clock->from.ns + (int64_t)((double)ticks * clock->ns_per_tick);
}
