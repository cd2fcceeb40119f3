#include "collector/rings/clock.h"

#include <math.h>

#include "base/clock.h"
#include "runtime/tsc.h"

#define SAMPLE_TRIES 8
#define SAMPLE_TIGHT_TICKS 400
#define RATE_KNOWN_AFTER_NS NS_PER_MS
#define JUMP_NS 100e3
#define SLEW_MAX 0.25 /* a time daemon may run CLOCK_MONOTONIC 10% fast, or 10% slow */

/* Stamps wrap after hours. If the process was frozen for longer, they count as recent. */
#define LENGTH_MAX_TICKS (UINT64_C(1) << (62 - ENTRY_STAMP_SHIFT))

struct clock_sample clock_sample_tsc(void)
{
	struct clock_sample best = {0};
	uint64_t best_ticks = UINT64_MAX;

	for (int i = 0; i < SAMPLE_TRIES && best_ticks > SAMPLE_TIGHT_TICKS; i++) {
		uint64_t before = tsc_read_ordered();
		uint64_t ns = clock_now_ns();
		uint64_t ticks = tsc_read_ordered() - before;

		if (ticks < best_ticks) {
			best_ticks = ticks;
			best = (struct clock_sample){before + ticks / 2, ns};
		}
	}
	return best;
}

void ring_clock_init(struct ring_clock *clock, struct clock_sample now)
{
	*clock = (struct ring_clock){.from = now, .first = now, .latest = now};
}

static void set_rate(struct ring_clock *clock, double ns_per_tick)
{
	clock->ns_per_tick = ns_per_tick;
	clock->scale = ceil(ns_per_tick * (double)(UINT64_C(1) << (64 - ENTRY_STAMP_SHIFT)));
}

struct ring_clock ring_clock_identity(uint64_t from_ns, uint64_t to_ns)
{
	uint64_t length = min_u64(to_ns - from_ns, LENGTH_MAX_TICKS);
	struct ring_clock clock = {{to_ns - length, to_ns - length}, length};

	set_rate(&clock, 1);
	return clock;
}

static double rate_between(struct clock_sample from, struct clock_sample to)
{
	return to.ticks > from.ticks ? (double)(to.ns - from.ns) / (double)(to.ticks - from.ticks)
				     : 0;
}

static bool has_jumped(const struct ring_clock *clock, struct clock_sample now)
{
	if (now.ticks < clock->latest.ticks)
		return true;
	if (clock->latest.ns - clock->first.ns < RATE_KNOWN_AFTER_NS)
		return false;

	double elapsed_ns = (double)(now.ns - clock->latest.ns);
	double ticked_ns = (double)(now.ticks - clock->latest.ticks) *
			   rate_between(clock->first, clock->latest);

	return fabs(ticked_ns - elapsed_ns) > JUMP_NS + SLEW_MAX * elapsed_ns;
}

void ring_clock_freeze(struct ring_clock *clock, uint64_t ns)
{
	clock->broken = true;
	if (clock->ns_per_tick > 0)
		clock->length_ticks = (double)(ns - clock->from.ns) / clock->ns_per_tick;
}

void ring_clock_extend(struct ring_clock *clock, struct clock_sample now)
{
	if (clock->broken || has_jumped(clock, now)) {
		ring_clock_freeze(clock, now.ns);
		return;
	}
	clock->latest = now;
	clock->length_ticks = now.ticks - clock->from.ticks;
	set_rate(clock, rate_between(clock->from, now));
	if (clock->length_ticks > LENGTH_MAX_TICKS)
		ring_clock_advance(clock,
				   now.ns - (uint64_t)(LENGTH_MAX_TICKS * clock->ns_per_tick));
}

void ring_clock_advance(struct ring_clock *clock, uint64_t ns)
{
	if (clock->broken || ns <= clock->from.ns || clock->ns_per_tick <= 0)
		return;

	uint64_t ticks =
		min_u64((double)(ns - clock->from.ns) / clock->ns_per_tick, clock->length_ticks);

	clock->from = (struct clock_sample){clock->from.ticks + ticks, ns};
	clock->length_ticks -= ticks;
}

/* An early stamp is a writer that was held up. One from the future is a CPU out of step. */
uint64_t ring_clock_convert(struct ring_clock *clock, uint64_t entry)
{
	const int64_t ticks =
		(int64_t)(entry - (clock->from.ticks << ENTRY_STAMP_SHIFT)) >> ENTRY_STAMP_SHIFT;

	if (ticks < 0)
		return clock->from.ns;
	if (likely((uint64_t)ticks <= clock->length_ticks))
		return clock->from.ns + ring_clock_offset_ns(clock, entry);
	if ((double)(ticks - (int64_t)clock->length_ticks) * clock->ns_per_tick > JUMP_NS)
		clock->broken = true;
	return ring_clock_end_ns(clock);
}

uint64_t ring_clock_recall(const struct ring_clock *clock, uint64_t ticks)
{
	if (ticks >= clock->from.ticks)
		return clock->from.ns + ring_clock_offset_ns(clock, entry_make(0, 0, ticks));

	const double age_ns =
		(double)(clock->from.ticks - ticks) * rate_between(clock->first, clock->latest);

	return age_ns < (double)clock->from.ns ? clock->from.ns - (uint64_t)age_ns : 0;
}
