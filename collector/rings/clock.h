/*
 * Turns the rings' stamps into CLOCK_MONOTONIC. Every entry that is still to be read lies between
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
	uint64_t scale;                    /* the same, in fixed point */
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

/* An entry's time. A stamp that is not on the line counts as its nearer end. */
uint64_t ring_clock_convert(struct ring_clock *clock, uint64_t entry);

/* The time of a whole stamp of any age. An old one goes by the usual rate, so it is not exact. */
uint64_t ring_clock_recall(const struct ring_clock *clock, uint64_t ticks);

/*
 * The quick way: its time since the start of the line. This comes out past the line's end for a
 * stamp that is before the start.
 */
static inline uint64_t ring_clock_offset_ns(const struct ring_clock *clock, uint64_t entry)
{
	const uint64_t stamp = (entry >> ENTRY_STAMP_SHIFT) - clock->from.ticks;

	return (unsigned __int128)(stamp << ENTRY_STAMP_SHIFT) * clock->scale >> 64;
}

static inline uint64_t ring_clock_end_ns(const struct ring_clock *clock)
{
	return clock->from.ns +
	       ring_clock_offset_ns(clock,
				    entry_make(0, 0, clock->from.ticks + clock->length_ticks));
}
