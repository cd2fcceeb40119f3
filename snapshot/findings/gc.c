/* GC advice. It goes by the generations' times, which leave out the wait for the world to stop. */
#include <stdlib.h>

#include "snapshot/findings/rules.h"

#define MIB (UINT64_C(1) << 20)

/* Less than this is a short run, or a small cost. */
#define LEAST_NS (500 * NS_PER_MS)
#define LEAST_COLLECTIONS 200

#define CACHED_LIVE_BYTES                                                                          \
	(2 * MIB) /* so small a heap gains more from staying in the CPU's cache                    \
		   */
#define NURSERY_MOST_BYTES (64 * MIB)
#define NURSERIES_MOST_BYTES (1024 * MIB)

#define LONG_PAUSE_NS (100 * NS_PER_MS)
#define LONG_PAUSE_LIVE_BYTES (32 * MIB) /* with less, a busy machine made the pause long */

#define IDLE_LEAST_COLLECTIONS 5
#define IDLE_WAIT_S 60

/* A snapshot, with what several rules need of it. Sums are doubles, as a log may hold anything. */
struct gc_case {
	const struct snapshot *snapshot;
	struct ranking *rankings;
	const struct rts_setup *setup;
	const struct generation_figures *minor, *major;
	unsigned version; /* 906 for GHC 9.6 */
	bool is_threaded;
	size_t caps;
	double period_ns, run_ns;
	double busy_ns; /* in collections that were not idle ones */
	double parallel_count;
};

static void advise(const struct gc_case *gc, enum gc_remedy remedy, uint32_t amount,
		   uint64_t cost_ns)
{
	symptom_offer(gc->snapshot, gc->rankings,
		      (struct symptom){SYMPTOM_GC, cost_ns, .advice = {remedy, amount}});
}

static bool costs(const struct gc_case *gc, double share)
{
	return gc->snapshot->gc.count >= LEAST_COLLECTIONS && gc->busy_ns >= LEAST_NS &&
	       gc->busy_ns >= share * gc->period_ns;
}

static bool costs_in_parallel(const struct gc_case *gc, double share)
{
	return gc->is_threaded && gc->caps > 1 && !(gc->setup->choices & GC_CHOSE_THREADS) &&
	       gc->parallel_count * 2 > (double)gc->snapshot->gc.count && costs(gc, share);
}

/* The runtime keeps its GC threads within the affinity mask by itself, but knows of no quota. */
static bool check_cpus(const struct gc_case *gc)
{
	const uint64_t quota = (gc->setup->millicpus + UINT64_C(999)) / 1000 ?: UINT64_MAX;
	const uint64_t cpus = min_u64(quota, gc->setup->cpus);

	if (!cpus || gc->caps <= cpus || !costs_in_parallel(gc, 0.05))
		return false;
	if (!(gc->setup->choices & GC_CHOSE_CAPABILITIES))
		advise(gc, GC_FEWER_CAPABILITIES, cpus, gc->snapshot->gc.total_ns);
	else if (quota < gc->setup->cpus && gc->version >= 802)
		advise(gc, GC_FEWER_THREADS, cpus, gc->snapshot->gc.total_ns);
	return true;
}

/* If k of N threads share the copying equally, the balance is (k - 1) / (N - 1). */
static bool check_balance(const struct gc_case *gc)
{
	const struct heap_figures *heap = &gc->snapshot->heap;
	const double others_bytes = (double)heap->balanced_bytes * (double)(gc->caps - 1);
	/* Capabilities that are all busy gain from collecting what is in their own CPU's cache. */
	const double worth = gc->run_ns < 1.5 * (double)gc->snapshot->gc.mutator_ns ? 0.4 : 0.1;

	if (!costs_in_parallel(gc, 0.1) ||
	    others_bytes >= worth * (double)heap->parallel_copied_bytes)
		return false;
	advise(gc, GC_SEQUENTIAL, 0, gc->snapshot->gc.total_ns);
	return true;
}

static bool fits_heap_limit(const struct gc_case *gc, uint64_t more_bytes)
{
	return !gc->setup->max_heap_bytes ||
	       (double)gc->snapshot->heap.max_size_bytes + 2 * (double)more_bytes <=
		       (double)gc->setup->max_heap_bytes;
}

/*
 * A larger nursery saves the copying of what would have died in it, and nothing else. From 16 MiB
 * on, the runtime adds -n4m by itself.
 */
static void check_nursery(const struct gc_case *gc)
{
	const struct heap_figures *heap = &gc->snapshot->heap;
	const double allocated = (double)heap->allocated_bytes, live = (double)heap->max_live_bytes;
	const uint64_t size = gc->setup->nursery_bytes;
	uint64_t larger = size <= 2 * MIB ? 16 * MIB : NURSERY_MOST_BYTES;

	while (larger * gc->caps > NURSERIES_MOST_BYTES)
		larger /= 2;
	if (!costs(gc, 0.3) || !heap->live_samples || heap->max_live_bytes < CACHED_LIVE_BYTES ||
	    size > larger / 4 || gc->setup->choices & GC_CHOSE_HEAP_SIZE ||
	    !fits_heap_limit(gc, larger * gc->caps))
		return;

	const bool fills = allocated >= (double)gc->snapshot->gc.count * (double)size / 2;
	/* A heap that only grows is copied up to six times over, whatever the nursery. */
	const bool copies_garbage = (double)heap->copied_bytes >= 8 * live;
	const bool dies_young = live <= (double)(larger * gc->caps) ||
				(double)gc->minor->copied_bytes <= allocated / 5;

	if (fills && copies_garbage && dies_young)
		advise(gc, GC_LARGER_NURSERY, larger / MIB, gc->snapshot->gc.total_ns);
}

/* A batch job has nobody to keep waiting, and the non-moving collector would only slow it. */
static bool serves_requests(const struct gc_case *gc)
{
	snapshot_for_each (struct span_row, span, gc->snapshot, SNAPSHOT_SPANS) {
		if (span->count >= 100 && span->p50_ns < gc->major->max_ns / 10)
			return true;
	}
	return gc->snapshot->flags & SNAPSHOT_HAS_SCHEDULER &&
	       gc->run_ns < (double)gc->snapshot->gc.mutator_ns * 2 / 3;
}

static void check_pauses(const struct gc_case *gc)
{
	const struct generation_figures *major = gc->major;
	const struct snapshot *snapshot = gc->snapshot;
	const uint64_t live = snapshot->heap.max_live_bytes;

	if (!gc->is_threaded || gc->version < 810 || gc->setup->choices & GC_CHOSE_COLLECTOR ||
	    snapshot->gc.nonmoving_syncs.count || !snapshot->heap.live_samples ||
	    live < LONG_PAUSE_LIVE_BYTES || !fits_heap_limit(gc, live))
		return;
	/*
	 * While a heap grows, its major collections copy twice its last size in all. A compacting
	 * collector copies nearly nothing, and the runtime refuses the two together.
	 */
	if (major->max_ns >= LONG_PAUSE_NS && major->copied_bytes / 3 >= live &&
	    snapshot->gc.idle_ns < major->total_ns / 2 && serves_requests(gc))
		advise(gc, GC_NONMOVING, 0, major->total_ns);
}

static void check_idle(const struct gc_case *gc)
{
	const struct gc_figures *figures = &gc->snapshot->gc;
	const double idle_ns = (double)figures->idle_ns;

	if (!gc->is_threaded || gc->setup->choices & GC_CHOSE_IDLE ||
	    figures->idle_count < IDLE_LEAST_COLLECTIONS || idle_ns < 0.05 * gc->period_ns ||
	    idle_ns < gc->run_ns ||
	    gc->period_ns / (double)figures->idle_count > IDLE_WAIT_S * 1e9 / 2)
		return;
	advise(gc, gc->version >= 900 ? GC_SELDOM_IDLE : GC_NEVER_IDLE, IDLE_WAIT_S,
	       figures->idle_ns);
}

/* As in "GHC-9.6.6 rts_thr". */
static void read_version(struct gc_case *gc, const char *rts)
{
	char *end;

	if (strncmp(rts, "GHC-", 4) != 0)
		return;
	gc->version = strtoul(rts + 4, &end, 10) * 100;
	gc->version += *end == '.' ? strtoul(end + 1, NULL, 10) : 0;
	gc->is_threaded = strstr(rts, "_thr") != NULL;
}

/* Then the leak is what to cure. */
static bool leaks_live_data(const struct ranking *leaks)
{
	for (size_t i = 0; i < leaks->count; i++) {
		if (leaks->worst[i].trend && leaks->worst[i].trend->kind == TREND_LIVE)
			return true;
	}
	return false;
}

void find_gc_advice(const struct snapshot *snapshot, struct ranking *rankings)
{
	const struct rts_setup *setup = &snapshot->setup;

	if (setup->generations < 2 || setup->generations > SNAPSHOT_GENERATIONS ||
	    setup->choices & GC_CHOSE_CENSUS || snapshot->profile.sample_count ||
	    leaks_live_data(&rankings[SYMPTOM_LEAK]))
		return;

	struct gc_case gc = {
		snapshot,
		rankings,
		setup,
		.minor = &snapshot->gc.generations[0],
		.major = &snapshot->gc.generations[setup->generations - 1],
		.caps = snapshot_enabled_caps(snapshot),
		.period_ns = (double)snapshot_process_ns(snapshot),
		.busy_ns = (double)snapshot->gc.total_ns - (double)snapshot->gc.idle_ns,
	};

	read_version(&gc, snapshot_text(snapshot, snapshot->rts));
	snapshot_for_each (struct cap_row, cap, snapshot, SNAPSHOT_CAPS)
		gc.run_ns += (double)cap->run_ns;
	for (size_t i = 0; i < setup->generations; i++)
		gc.parallel_count += (double)snapshot->gc.generations[i].parallel_count;
	/* Each of these makes the next one's figures look worse than they are. */
	if (!check_cpus(&gc) && !check_balance(&gc))
		check_nursery(&gc);
	check_pauses(&gc);
	check_idle(&gc);
}
