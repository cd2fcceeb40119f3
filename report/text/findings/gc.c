#include "report/text/findings/sentences.h"

struct units describe_gc_flag(struct gc_advice advice)
{
	switch (advice.remedy) {
	case GC_FEWER_CAPABILITIES:
		return units_format("-N%u", advice.amount);
	case GC_FEWER_THREADS:
		return units_format("-qn%u", advice.amount);
	case GC_SEQUENTIAL:
		return units_format("-qg");
	case GC_LARGER_NURSERY:
		return units_format("-A%um", advice.amount);
	case GC_NONMOVING:
		return units_format("--nonmoving-gc");
	case GC_SELDOM_IDLE:
		return units_format("-Iw%u", advice.amount);
	default:
		return units_format("-I0");
	}
}

/* -rtsopts=some lets two of our flags through. No level restricts -with-rtsopts. */
static struct phrase describe_way(const struct rts_setup *setup, struct gc_advice advice)
{
	const struct units flag = describe_gc_flag(advice);
	const bool is_safe =
		advice.remedy == GC_FEWER_CAPABILITIES || advice.remedy == GC_NONMOVING;

	if (setup->rtsopts == RTSOPTS_ALL || (setup->rtsopts == RTSOPTS_SOME && is_safe))
		return phrase("Try `+RTS %s`", flag.text);
	if (setup->rtsopts == RTSOPTS_IGNORE)
		return phrase("Try `GHCRTS=%s`", flag.text);
	if (setup->rtsopts == RTSOPTS_UNKNOWN)
		return phrase("Try `-with-rtsopts=%s` at link time, or `+RTS %s` if the program "
			      "has -rtsopts",
			      flag.text, flag.text);
	return phrase("Try `-with-rtsopts=%s` at link time, as the program does not accept +RTS %s",
		      flag.text, flag.text);
}

static struct phrase describe_cpus(const struct rts_setup *setup)
{
	const bool is_quota = setup->millicpus && setup->millicpus < setup->cpus * UINT64_C(1000);
	const uint64_t millicpus = is_quota ? setup->millicpus : setup->cpus * UINT64_C(1000);
	struct units count = units_format("%u", (unsigned)(millicpus / 1000));

	if (millicpus % 1000)
		count = units_format("%s.%02u", count.text, (unsigned)(millicpus % 1000 / 10));
	return phrase("its %s allows only %s CPU%s", is_quota ? "cgroup" : "affinity mask",
		      count.text, millicpus == 1000 ? "" : "s");
}

static struct phrase describe_evidence(const struct snapshot *snapshot, enum gc_remedy remedy)
{
	const struct gc_figures *gc = &snapshot->gc;
	const struct heap_figures *heap = &snapshot->heap;
	const struct generation_figures *major = &gc->generations[snapshot->setup.generations - 1];
	const struct units share = units_percent(gc->total_ns, snapshot_process_ns(snapshot));

	switch (remedy) {
	case GC_FEWER_CAPABILITIES:
	case GC_FEWER_THREADS:
		return phrase("GC takes %s of the time: the program has %zu capabilities, but %s",
			      share.text, snapshot_enabled_caps(snapshot),
			      describe_cpus(&snapshot->setup).text);
	case GC_SEQUENTIAL:
		return phrase(
			"Parallel GC is not helping: GC takes %s of the time, and its work balance "
			"over %zu capabilities is only %s",
			share.text, snapshot_enabled_caps(snapshot),
			units_percent(heap->balanced_bytes, heap->parallel_copied_bytes).text);
	case GC_LARGER_NURSERY:
		return phrase(
			"GC takes %s of the time: with a nursery of %s, %s collections copied "
			"%s, though at most %s was live",
			share.text, units_bytes(snapshot->setup.nursery_bytes).text,
			units_exact(gc->count).text, units_bytes(heap->copied_bytes).text,
			units_bytes(heap->max_live_bytes).text);
	case GC_NONMOVING:
		return phrase("Major collections stop the program for up to %s: %s of them copied "
			      "up to %s of live data each",
			      units_duration(major->max_ns).text, units_exact(major->count).text,
			      units_bytes(heap->max_live_bytes).text);
	default:
		return phrase("Idle GC takes %s of the time: %s major collections, of %s on "
			      "average, began while the program was idle",
			      units_percent(gc->idle_ns, snapshot_process_ns(snapshot)).text,
			      units_exact(gc->idle_count).text,
			      units_duration(gc->idle_ns / gc->idle_count).text);
	}
}

static struct phrase describe_price(const struct snapshot *snapshot, struct gc_advice advice)
{
	const uint64_t more_bytes = ((uint64_t)advice.amount << 20) - snapshot->setup.nursery_bytes;

	switch (advice.remedy) {
	case GC_LARGER_NURSERY:
		return phrase(" That needs %s more memory.",
			      units_bytes(more_bytes * snapshot_enabled_caps(snapshot)).text);
	case GC_NONMOVING:
		return phrase(" That needs more CPU time and memory.");
	case GC_SELDOM_IDLE:
	case GC_NEVER_IDLE:
		return phrase(" Finalizers will then run later.");
	default:
		return (struct phrase){""};
	}
}

struct phrase describe_gc_advice(const struct snapshot *snapshot, const struct symptom *symptom)
{
	return phrase("%s. %s.%s", describe_evidence(snapshot, symptom->advice.remedy).text,
		      describe_way(&snapshot->setup, symptom->advice).text,
		      describe_price(snapshot, symptom->advice).text);
}
