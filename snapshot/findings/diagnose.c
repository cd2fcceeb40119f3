#include "snapshot/findings/rules.h"

static bool has_inner(const struct snapshot *snapshot, const struct instance_row *row,
		      const struct span_row *span, uint64_t least_ns)
{
	size_t count;
	const struct inner_row *inner =
		snapshot_range(snapshot, SNAPSHOT_INNER, row->inner, &count);

	for (; count--; inner++) {
		if (same_text(snapshot, inner->name, span->name))
			return inner->total_ns >= least_ns;
	}
	return same_text(snapshot, row->cause.span, span->name) && row->cause.ns >= least_ns;
}

/* Whether the second's instance lies inside an instance, of the same role, of the first's span. */
static bool contains(const struct snapshot *snapshot, const struct symptom *outer,
		     const struct symptom *symptom)
{
	const struct instance_row *inner = symptom->instance;
	size_t count;

	if (!inner || !outer->span)
		return false;

	const struct instance_row *rows =
		snapshot_range(snapshot, SNAPSHOT_INSTANCES, outer->span->instances, &count);

	for (const struct instance_row *row = rows; row < rows + count; row++) {
		if ((row->roles & inner->roles) && row->pid == inner->pid &&
		    row->start_ns <= inner->start_ns &&
		    row->start_ns + row->duration_ns >= inner->start_ns + inner->duration_ns &&
		    (row->thread == inner->thread ||
		     has_inner(snapshot, row, symptom->span, inner->duration_ns / 2)))
			return true;
	}
	return false;
}

/* A span and one inside it are one symptom, reported for the outer one. */
void symptom_offer(const struct snapshot *snapshot, struct ranking *rankings,
		   struct symptom symptom)
{
	struct ranking *ranking = &rankings[symptom.kind];
	struct symptom *worst = ranking->worst;
	size_t place = 0;

	for (size_t i = 0; i < ranking->count; i++) {
		if (contains(snapshot, &worst[i], &symptom))
			return;
	}
	for (size_t i = 0; i < ranking->count; i++) {
		if (!contains(snapshot, &symptom, &worst[i]))
			worst[place++] = worst[i];
	}
	ranking->count = min_u64(place + 1, SYMPTOMS_OF_A_KIND);
	for (; place && worst[place - 1].weight < symptom.weight; place--)
		worst[place] = worst[place - 1];
	worst[place] = symptom;
}

struct diagnosis diagnose(const struct snapshot *snapshot)
{
	struct ranking rankings[SYMPTOM_KINDS] = {0};
	struct diagnosis diagnosis = {0};

	find_stalls(snapshot, rankings);
	find_errors(snapshot, rankings);
	find_leaks(snapshot, rankings);
	find_gc_advice(snapshot, rankings);
	find_deadlocks(snapshot, rankings);
	find_contention(snapshot, rankings);
	find_convoys(snapshot, rankings);
	find_slow_spans(snapshot, rankings);
	for (int kind = 0; kind < SYMPTOM_KINDS; kind++) {
		for (size_t i = 0; i < rankings[kind].count; i++)
			diagnosis.symptoms[diagnosis.count++] = rankings[kind].worst[i];
	}
	return diagnosis;
}
