/*
 * Other programs harm a run in two ways. They take its CPU for some milliseconds at a time, which
 * lengthens a few short spans and leaves their median alone. Or they share its core and its caches
 * for a while, which slows many spans and leaves the fastest alone.
 */
#include "cli/diff/load.h"

#include <math.h>

#include "base/clock.h"
#include "cli/diff/sample.h"

/* A busy program that takes the CPU keeps it for at least the first, and seldom for the second. */
#define SHORT_SLICE_NS (1.0 * NS_PER_MS)
#define LONG_SLICE_NS (20.0 * NS_PER_MS)

/* A run that does not say how long it waited is taken to have had a third of a CPU, or more. */
#define MOST_STRETCH 3.0

/* How much slower code runs on a shared core, at most. */
#define MOST_SLOWDOWN 2.2

/* With so many runs a side, their spread shows the load better than an estimate can. */
#define ENOUGH_RUNS 5

#define ENOUGH_SPANS 10

/* What other programs may have done to NEW. */
struct machine_load {
	bool is_measured; /* NEW says how long it waited for a CPU */
	bool is_busy;     /* it lost a tenth of its time, or more */
	double wait_ns;   /* at most */
	/* Of its time: what it lost to a slower CPU, and all that its spans lost and OLD's did not.
	 */
	double slow_share, added_share;
};

static double known(uint64_t figure)
{
	return (double)zero_if_unknown(figure);
}

/* Of spans that are all much alike: the rise in their median that the fastest do not share. */
static double slowdown_ns(const struct durations sides[SIDES])
{
	const struct durations *earlier = &sides[OLD], *later = &sides[NEW];

	for (enum side side = OLD; side < SIDES; side++) {
		if (sides[side].count < ENOUGH_SPANS ||
		    sides[side].p50_ns >= MOST_SLOWDOWN * sides[side].p5_ns)
			return 0;
	}
	return fmax(later->p50_ns - earlier->p50_ns * later->p5_ns / earlier->p5_ns, 0);
}

/* The total that NEW would have on OLD's machine, if its median there were less by `delay_ns`. */
static double expected_total_ns(const struct durations sides[SIDES], double delay_ns)
{
	double old_ns = sides[OLD].count * sides[OLD].p50_ns;
	double new_ns = sides[NEW].count * (sides[NEW].p50_ns - delay_ns);

	return old_ns > 0 && new_ns > 0 ? sides[OLD].total_ns * new_ns / old_ns
					: sides[NEW].total_ns;
}

/* False if the longest is longer than a load could make it. */
static bool may_be_load(const struct durations sides[SIDES])
{
	return sides[NEW].max_ns <= MOST_STRETCH * (sides[OLD].max_ns + 2 * LONG_SLICE_NS);
}

/* Sums over the spans that are many enough to show a load. */
struct span_evidence {
	double total_ns, added_ns, tail_ns; /* of NEW */
	double typical_ns[SIDES];           /* the count times the median */
	double slow_ns;
	double short_ns; /* as typical_ns of NEW, of spans that are shorter than a slice */
};

static struct span_evidence weigh_spans(const struct comparison *comparison)
{
	struct span_evidence sum = {0};

	buffer_for_each (const struct span_pair, pair, &comparison->spans) {
		const struct durations *sides = pair->durations, *later = &sides[NEW];
		double typical_ns = later->count * later->p50_ns;

		if (!pair->is_in[OLD] || pair->folded || later->count < ENOUGH_SPANS ||
		    !may_be_load(sides))
			continue;
		sum.total_ns += later->total_ns;
		sum.added_ns += later->total_ns - expected_total_ns(sides, slowdown_ns(sides));
		if (later->max_ns > later->p50_ns + SHORT_SLICE_NS)
			sum.tail_ns += fmax(later->total_ns - typical_ns, 0);
		sum.typical_ns[OLD] += sides[OLD].count * sides[OLD].p50_ns;
		sum.typical_ns[NEW] += typical_ns;
		sum.slow_ns += later->count * slowdown_ns(sides);
		sum.short_ns += later->p50_ns < SHORT_SLICE_NS ? typical_ns : 0;
	}
	return sum;
}

/* On a busy machine, short spans that fill most of the CPU time show the work better than it does.
 */
static double unexplained_cpu_share(const struct snapshot heads[SIDES],
				    const struct span_evidence *spans)
{
	double old_ns = known(heads[OLD].cpu_ns), new_ns = known(heads[NEW].cpu_ns);

	if (old_ns <= 0 || new_ns <= 0 || spans->typical_ns[OLD] <= 0 ||
	    spans->short_ns < new_ns / 2)
		return 0;

	double growth = (spans->typical_ns[NEW] - spans->slow_ns) / spans->typical_ns[OLD];

	return fmin(1 - old_ns * growth / new_ns, 1 - 1 / MOST_SLOWDOWN);
}

static struct machine_load find_load(const struct comparison *comparison)
{
	const struct snapshot *later = &comparison->heads[NEW];
	const struct span_evidence spans = weigh_spans(comparison);
	const double elapsed_ns = known(later->end_ns);
	/* Spans that cover little of the run say little about the rest of it. */
	const double least_ns = elapsed_ns / 4 + 1;
	struct machine_load load = {
		.is_measured = later->cpu_wait_ns != FIGURE_NONE,
		.wait_ns = known(later->cpu_wait_ns),
		.slow_share = spans.slow_ns / fmax(spans.typical_ns[NEW], least_ns),
	};

	load.is_busy = load.is_measured ? load.wait_ns > elapsed_ns / 10
					: spans.tail_ns > spans.total_ns / 10;
	if (load.is_busy)
		load.slow_share =
			fmax(load.slow_share, unexplained_cpu_share(comparison->heads, &spans));
	load.added_share = load.slow_share;
	if (!load.is_measured &&
	    min_u64(comparison->sides[OLD].count, comparison->sides[NEW].count) < ENOUGH_RUNS) {
		load.wait_ns = elapsed_ns * (1 - 1 / MOST_STRETCH);
		load.added_share = fmax(spans.added_ns + spans.tail_ns / 10, 0) /
				   fmax(spans.total_ns, least_ns);
	}
	return load;
}

/* One wait holds up every span that is under way. */
static double most_wait_ns(const struct machine_load *load, const struct durations *later)
{
	return load->wait_ns *
	       (later->active_ns > 0 ? fmax(later->total_ns / later->active_ns, 1) : 1);
}

/* Waits raise the median only if they hold up half of the spans. */
static double median_delay_ns(const struct machine_load *load, const struct durations sides[SIDES])
{
	const struct durations *later = &sides[NEW];
	double rise_ns = fmax(later->p50_ns - sides[OLD].p50_ns, 0),
	       half = fmax(later->count / 2, 1);
	double slow_ns =
		later->count < ENOUGH_SPANS ? later->p50_ns * load->slow_share : slowdown_ns(sides);

	if (rise_ns < SHORT_SLICE_NS)
		return fmin(rise_ns, slow_ns);
	if (load->is_measured)
		return fmin(rise_ns, slow_ns + most_wait_ns(load, later) / half);
	return fmin(rise_ns, fmax(slow_ns, later->p50_ns * load->added_share) +
				     (load->is_busy ? LONG_SLICE_NS / half : 0));
}

static double total_delay_ns(const struct machine_load *load, const struct durations sides[SIDES])
{
	const struct durations *later = &sides[NEW];
	double added_ns = later->total_ns - expected_total_ns(sides, median_delay_ns(load, sides));
	double slow_ns =
		fmax(later->total_ns * load->slow_share, later->count * slowdown_ns(sides));

	if (!load->is_measured && !may_be_load(sides))
		return 0;
	return fmin(fmax(added_ns, 0), most_wait_ns(load, later) + slow_ns);
}

/*
 * The long pauses are the major collections, so what was copied shows whether there was more to do.
 * On a busy machine the short ones find the caches cold, and their median tells nothing.
 */
static double gc_delay_ns(const struct machine_load *load, const struct snapshot heads[SIDES])
{
	double old_copied = known(heads[OLD].heap.copied_bytes);
	double growth = old_copied > 0 ? known(heads[NEW].heap.copied_bytes) / old_copied : 0;
	struct durations pauses[SIDES];

	for (enum side side = OLD; side < SIDES; side++) {
		const struct gc_figures *gc = &heads[side].gc;
		double p50_ns =
			known(load->is_busy ? heads[OLD].gc.p50_pause_ns : gc->p50_pause_ns);

		pauses[side] = (struct durations){known(gc->pause_count), known(gc->total_ns),
						  p50_ns, known(gc->max_pause_ns)};
	}
	return fmin(fmax(total_delay_ns(load, pauses), pauses[NEW].total_ns * load->slow_share),
		    fmax(pauses[NEW].total_ns - pauses[OLD].total_ns * growth, 0));
}

/* In a parallel collection, threads spin while one of them waits for a CPU. */
static double cpu_delay_ns(const struct machine_load *load, const struct snapshot *later)
{
	bool spins = load->is_measured && known(later->heap.parallel_copied_bytes) > 0;

	return known(later->cpu_ns) * load->slow_share +
	       (spins ? fmin(load->wait_ns, known(later->gc.stopped_ns)) : 0);
}

/* The spread of the runs' lengths, each less its waits for a CPU. */
static double unloaded_spread_ns(const struct comparison *comparison)
{
	struct sample samples[SIDES] = {0};

	for (enum side side = OLD; side < SIDES; side++) {
		for_each_run (run, &comparison->sides[side]) {
			uint64_t length_ns = snapshot_length_ns(run->snapshot);
			uint64_t wait_ns = zero_if_unknown(run->snapshot->cpu_wait_ns);

			sample_add(&samples[side], length_ns - min_u64(length_ns, wait_ns));
		}
	}
	return sample_spread(samples);
}

static void allow_for_elapsed(const struct comparison *comparison, const struct machine_load *load,
			      struct change *change)
{
	const struct snapshot *heads = comparison->heads;
	double elapsed_ns = known(heads[NEW].end_ns);

	if (!load->is_measured) {
		change->delay = elapsed_ns * load->added_share;
		return;
	}
	/* Threads may wait at the same time, so the difference of the two waits is not exact. */
	change->delay = fmax(load->wait_ns - known(heads[OLD].cpu_wait_ns) * 3 / 4, 0) +
			fmin(known(heads[NEW].cpu_ns), elapsed_ns) * load->slow_share;
	if (load->wait_ns < elapsed_ns)
		change->spread = fmin(change->spread, unloaded_spread_ns(comparison));
}

void load_find_delays(struct comparison *comparison)
{
	const struct machine_load load = find_load(comparison);

	buffer_for_each (struct span_pair, pair, &comparison->spans) {
		for (struct change *change = pair->changes;
		     change < pair->changes + pair->change_count; change++) {
			if (CHANGE_IS_OF(change, struct span_row, total_ns))
				change->delay = total_delay_ns(&load, pair->durations);
			else if (CHANGE_IS_OF(change, struct span_row, p50_ns))
				change->delay = median_delay_ns(&load, pair->durations);
		}
	}
	buffer_for_each (struct change, change, &comparison->run) {
		if (CHANGE_IS_OF(change, struct snapshot, end_ns))
			allow_for_elapsed(comparison, &load, change);
		else if (CHANGE_IS_OF(change, struct snapshot, cpu_ns))
			change->delay = cpu_delay_ns(&load, &comparison->heads[NEW]);
		else if (CHANGE_IS_OF(change, struct snapshot, gc.total_ns))
			change->delay = gc_delay_ns(&load, comparison->heads);
	}
}
