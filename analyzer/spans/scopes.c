#include "analyzer/spans/scopes.h"

/* The end's idea of the start may be this far off, as the TSC's rate is not known exactly. */
#define DOUBT_NS (50 * NS_PER_US)
#define DOUBT_SHARE 1000 /* and one part in so many of the length */

static uint64_t distance_ns(uint64_t a_ns, uint64_t b_ns)
{
	return max_u64(a_ns, b_ns) - min_u64(a_ns, b_ns);
}

/* The span may have begun while its site was folded. */
static bool is_candidate(const struct span *span, const struct site *site, uint32_t thread)
{
	return span->thread->id == thread && span->thread->native && !span->is_text &&
	       (span->subscript == site->hash ||
		(span->label == site->key.label && span->subscript == site->key.subscript));
}

struct span *scopes_find(const struct analyzer *analyzer, const struct site *site,
			 struct scope_end_fields end)
{
	const struct cds_list_head *head = &analyzer->spans;

	if (end.length_ns == TIME_NEVER || !analyzer->span_count)
		return NULL;

	const uint64_t start_ns = analyzer->now_ns - min_u64(analyzer->now_ns, end.length_ns);
	/* Coroutines tend to end in the order in which they began, so try the nearer end. */
	const bool forwards =
		distance_ns(container_of(head->next, struct span, by_age)->start_ns, start_ns) <
		distance_ns(container_of(head->prev, struct span, by_age)->start_ns, start_ns);
	/* If nothing was lost, a label's only open span is the one, whatever the clocks say. */
	const bool is_only = site->key.label->open[true] == 1 && !analyzer->whole_since_ns;
	uint64_t best_ns = is_only ? TIME_NEVER : DOUBT_NS + end.length_ns / DOUBT_SHARE;
	struct span *best = NULL;

	for (struct cds_list_head *link = forwards ? head->next : head->prev; link != head;
	     link = forwards ? link->next : link->prev) {
		struct span *span = container_of(link, struct span, by_age);
		const uint64_t off_ns = distance_ns(span->start_ns, start_ns);

		if (off_ns > best_ns && (span->start_ns > start_ns) == forwards)
			break;
		if (off_ns < best_ns && is_candidate(span, site, end.begun_on)) {
			best = span;
			best_ns = off_ns;
		}
	}
	return best;
}
