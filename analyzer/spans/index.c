#include "analyzer/spans/index.h"

#include <stdlib.h>

#define INDEX_SLOTS 16384
#define REQUEST_STEPS_MAX 32
#define NEAR_TOP 8 /* a stop looks at so many of its thread's spans before it asks the index */

static struct cds_list_head *index_slot(const struct analyzer *analyzer, const struct label *label,
					uint64_t subscript)
{
	return &analyzer->span_index[hash_mix(subscript ^ hash_mix(label->name.index)) %
				     INDEX_SLOTS];
}

static struct cds_list_head *subscript_slot(const struct analyzer *analyzer, uint64_t subscript)
{
	return &analyzer->span_index[INDEX_SLOTS + hash_mix(subscript) % INDEX_SLOTS];
}

/* Adds the spans that have opened since the index was last asked. */
static bool index_update(struct analyzer *analyzer)
{
	struct cds_list_head *link = &analyzer->spans;

	if (!analyzer->span_index) {
		analyzer->span_index = malloc(sizeof(struct cds_list_head[2][INDEX_SLOTS]));
		if (!analyzer_got(analyzer, analyzer->span_index))
			return false;
		for (size_t i = 0; i < (size_t)2 * INDEX_SLOTS; i++)
			CDS_INIT_LIST_HEAD(&analyzer->span_index[i]);
	}
	while (link->prev != &analyzer->spans &&
	       !container_of(link->prev, struct span, by_age)->is_indexed)
		link = link->prev;
	for (; link != &analyzer->spans; link = link->next) {
		struct span *span = container_of(link, struct span, by_age);

		cds_list_add_tail(&span->by_key,
				  index_slot(analyzer, span->label, span->subscript));
		if (span->subscript && span->is_text)
			cds_list_add_tail(&span->by_subscript,
					  subscript_slot(analyzer, span->subscript));
		else
			CDS_INIT_LIST_HEAD(&span->by_subscript);
		span->is_indexed = true;
	}
	return true;
}

/*
 * Whether a stop may close a span of another thread. After a loss of events, the start of its own
 * span may be lost. So it may only if its thread was created after the loss, or it has a subscript.
 */
static bool may_cross_threads(const struct analyzer *analyzer, const struct traced_thread *thread,
			      uint64_t subscript)
{
	return subscript || thread->known_since_ns >= analyzer->whole_since_ns;
}

NOINLINE struct span *span_seek(struct analyzer *analyzer, struct traced_thread *thread,
				const struct label *label, uint64_t subscript, bool is_text)
{
	struct span *span = thread->top;

	for (size_t depth = 0; span && depth < NEAR_TOP; span = span->below, depth++) {
		if (span->label == label && span->subscript == subscript)
			return span;
	}
	if (!(label->open[false] || label->open[true]) || !index_update(analyzer))
		return NULL;

	struct cds_list_head *slot = index_slot(analyzer, label, subscript);
	bool has_more = span;

	for (struct cds_list_head *link = slot->prev; has_more && link != slot; link = link->prev) {
		span = container_of(link, struct span, by_key);
		if (span->thread == thread && span->label == label && span->subscript == subscript)
			return span;
	}
	if (!is_text || !may_cross_threads(analyzer, thread, subscript))
		return NULL;
	for (struct cds_list_head *link = slot->next; link != slot; link = link->next) {
		span = container_of(link, struct span, by_key);
		if (span->is_text && span->label == label && span->subscript == subscript &&
		    span->start_ns >= analyzer->whole_since_ns)
			return span;
	}
	return NULL;
}

struct span *span_seek_request(struct analyzer *analyzer, const struct span *inner)
{
	/* An older span must be open. That saves the index while requests come one at a time. */
	if (analyzer->spans.next == &inner->by_age || !index_update(analyzer))
		return NULL;

	struct cds_list_head *slot = subscript_slot(analyzer, inner->subscript), *link = slot->next;

	for (size_t step = 0; link != slot && step < REQUEST_STEPS_MAX; link = link->next, step++) {
		struct span *span = container_of(link, struct span, by_subscript);

		if (span->subscript == inner->subscript)
			return span->label == inner->label ? NULL : span;
	}
	return NULL;
}
