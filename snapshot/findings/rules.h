/* The rules, each of which offers symptoms of its kinds. diagnose() calls them in turn. */
#pragma once

#include <string.h>

#include "base/macros.h"
#include "snapshot/findings.h"

/* The worst symptoms of one kind so far. A rule can read those of the rules before it. */
struct ranking {
	size_t count;
	struct symptom worst[SYMPTOMS_OF_A_KIND + 1];
};

/* `rankings` has one for each kind. */
void symptom_offer(const struct snapshot *snapshot, struct ranking *rankings,
		   struct symptom symptom);

void find_stalls(const struct snapshot *snapshot, struct ranking *rankings);
void find_errors(const struct snapshot *snapshot, struct ranking *rankings);
void find_leaks(const struct snapshot *snapshot, struct ranking *rankings);
void find_gc_advice(const struct snapshot *snapshot, struct ranking *rankings);
void find_convoys(const struct snapshot *snapshot, struct ranking *rankings);
void find_slow_spans(const struct snapshot *snapshot, struct ranking *rankings);

void find_deadlocks(const struct snapshot *snapshot, struct ranking *rankings);
void find_contention(const struct snapshot *snapshot, struct ranking *rankings);

/* Whether one of those two rules explains an instance, or the waits for black holes in a span. */
bool is_deadlocked(const struct snapshot *snapshot, const struct instance_row *instance);
bool was_held_by_thunk(const struct snapshot *snapshot, const struct ranking *rankings,
		       const struct span_row *span, const struct instance_row *instance);
bool is_contended(const struct snapshot *snapshot, const struct ranking *rankings,
		  struct text_ref span);
