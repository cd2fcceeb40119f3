/* Spans wait for values that another thread is evaluating. GHC logs nothing of STM's conflicts. */
#include "snapshot/findings/rules.h"

#define FEW_WAITS 3
#define MUCH_FACTOR 10 /* times SLOW */

struct wait_row black_hole_waits(const struct snapshot *snapshot, const struct held_row *held)
{
	struct wait_row sum = {0};

	snapshot_for_each (struct wait_row, wait, snapshot, SNAPSHOT_WAITS) {
		if (wait->in_span && wait->reason == WAIT_REASON_BLACK_HOLE &&
		    same_text(snapshot, wait->span, held->span)) {
			sum.count += wait->count;
			sum.total_ns += wait->total_ns;
			sum.max_ns = max_u64(sum.max_ns, wait->max_ns);
		}
	}
	return sum;
}

static uint64_t span_ns(const struct snapshot *snapshot, struct text_ref name)
{
	snapshot_for_each (struct span_row, span, snapshot, SNAPSHOT_SPANS) {
		if (same_text(snapshot, span->name, name))
			return span->total_ns;
	}
	return FIGURE_NONE;
}

/* A pause for GC lengthens every wait that it falls in, and is not the holder's fault. */
static bool stands_out(const struct snapshot *snapshot, const struct held_row *held,
		       const struct wait_row *waits)
{
	const uint64_t pause_ns = snapshot->gc.pause_count ? snapshot->gc.max_pause_ns : 0;
	const uint64_t longest_ns = waits->max_ns - min_u64(waits->max_ns, pause_ns);
	const uint64_t much_ns = MUCH_FACTOR * snapshot->slow_ns;
	const bool add_up = waits->total_ns >= much_ns && waits->total_ns / 10 >= waits->max_ns &&
			    waits->total_ns >= span_ns(snapshot, held->span) / 4;

	return add_up || longest_ns >= (waits->count >= FEW_WAITS ? snapshot->slow_ns : much_ns);
}

bool is_contended(const struct snapshot *snapshot, const struct ranking *rankings,
		  struct text_ref span)
{
	const struct ranking *found = &rankings[SYMPTOM_CONTENTION];

	for (size_t i = 0; i < found->count; i++) {
		if (same_text(snapshot, found->worst[i].held->span, span))
			return true;
	}
	return false;
}

bool was_held_by_thunk(const struct snapshot *snapshot, const struct ranking *rankings,
		       const struct span_row *span, const struct instance_row *instance)
{
	size_t count;
	const struct inner_row *inner =
		snapshot_range(snapshot, SNAPSHOT_INNER, instance->inner, &count);

	return instance->wait_reason == WAIT_REASON_BLACK_HOLE &&
	       instance->blocked_ns >= instance->duration_ns / 2 &&
	       (is_contended(snapshot, rankings, span->name) ||
		(count && is_contended(snapshot, rankings, inner->name)));
}

void find_contention(const struct snapshot *snapshot, struct ranking *rankings)
{
	size_t tried = 0;

	snapshot_for_each (struct held_row, held, snapshot, SNAPSHOT_HELD) {
		if (held->role != HELD_BY_THUNK || is_contended(snapshot, rankings, held->span) ||
		    ++tried > HELD_SPANS_MAX)
			continue;

		const struct wait_row waits = black_hole_waits(snapshot, held);

		/* Of several workers, name the holder in one that has the long waits. */
		if (held->wait_ns >= waits.max_ns / 2 && stands_out(snapshot, held, &waits))
			symptom_offer(
				snapshot, rankings,
				(struct symptom){SYMPTOM_CONTENTION, waits.total_ns, .held = held});
	}
}
