/* The names of spans, each with its figures. */
#pragma once

#include "analyzer/state.h"

/* No label when memory runs out. A folded name is kept apart from others by its subscript. */
struct span_key labels_get(struct analyzer *analyzer, struct strview name, struct strview category,
			   uint64_t subscript);

/* labels_get() for a name in a message. It also enters the label in `recent_labels`. */
struct span_key labels_get_for_message(struct analyzer *analyzer, struct strview name,
				       uint64_t subscript);

static ALWAYS_INLINE struct label **labels_recent(struct analyzer *analyzer, struct short_name name)
{
	uint64_t sum = name.words[0] + 3 * name.words[1] + 5 * name.words[2];

	return &analyzer->recent_labels[sum * HASH_FACTOR >> (64 - RECENT_BITS)];
}

/* Named after the site and the detail together. NULL when memory runs out. */
struct label *label_with_detail(struct analyzer *analyzer, const struct site *site,
				struct strview detail);

/* With so many labels, they no longer stay in the processor's cache. */
#define LABELS_MANY 4096

/* With the start of its name, which follows it. */
static inline void label_prefetch(const void *label)
{
	prefetch_bytes(label, sizeof(struct label) + 64);
}

/* Fetches those that the batch will need, all at once. */
void labels_prefetch(const struct analyzer *analyzer, const struct event_batch *batch);

/* Whether it is the `window`, and has a trigger. */
void label_find_roles(struct analyzer *analyzer, struct label *label);

void label_enter_interval(struct analyzer *analyzer, struct label *label);

static inline void label_count(struct analyzer *analyzer, struct label *label,
			       enum span_figure figure)
{
	if (!label->in_interval)
		label_enter_interval(analyzer, label);
	label->figures[figure]++;
}
