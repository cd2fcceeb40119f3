/* Shares a sampled stretch of a native thread among its spans. */
#include "analyzer/threads/native.h"

/* How much of the stretch the span had covered at that time. */
static uint64_t covered_ns(const struct span *span, uint64_t time_ns)
{
	const struct sampled_stretch *stretch = &span->thread->stretch;

	if (time_ns < span->start_ns + SAMPLED_LEAST_NS)
		return 0;
	return sub_or_zero(min_u64(time_ns, stretch->until_ns),
			   max_u64(span->start_ns, stretch->from_ns));
}

/*
 * The order of the states in a stretch is not known. But a span that is longer than all the other
 * states together must have had the rest of its time in this one.
 */
void native_share_stretch(struct analyzer *analyzer, struct span *span, uint64_t since_ns)
{
	static const int waits[SAMPLED_STATES] = {-1, WAIT_RUNNABLE, WAIT_BLOCKED};
	const uint64_t before_ns = covered_ns(span, since_ns),
		       now_ns = covered_ns(span, analyzer->now_ns);
	uint64_t *figures = span->label->figures;

	if (awaits_other_thread(span))
		return;
	for (size_t state = 0; now_ns > before_ns && state < SAMPLED_STATES; state++) {
		const uint64_t others_ns = span->thread->stretch.others_ns[state];
		const uint64_t own_ns =
			min_u64(sub_or_zero(now_ns, others_ns) - sub_or_zero(before_ns, others_ns),
				span->unknown_ns);

		span->label->has_states |= own_ns > 0;
		span->unknown_ns -= own_ns;
		figures[SPAN_SAMPLED_NS] += own_ns;
		if (state == THREAD_RUNNING)
			continue;
		span->earlier_waits_ns[waits[state]] += own_ns;
		figures[SPAN_RUNNABLE_NS + waits[state]] += own_ns;
	}
}
