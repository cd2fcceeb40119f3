/* The names of spans, each with its figures. */
#pragma once

#include "analyzer/state.h"

static inline struct label *labels_at(const struct analyzer *analyzer, size_t index)
{
	return (struct label *)names_at(&analyzer->labels, index);
}

/*
 * Finds or adds a label; NULL when memory runs out. Past the limit, new names are folded into one
 * label, and a hash of the name goes into the subscript so that stops still match their starts.
 */
struct span_key labels_get(struct analyzer *analyzer, struct strview name, struct strview category,
			   uint64_t subscript);

/* labels_get() for a name in a message. It also enters the label in `recent_labels`. */
struct span_key labels_get_for_message(struct analyzer *analyzer, struct strview name,
				       uint64_t subscript);

static ALWAYS_INLINE uint64_t short_name_hash(struct short_name name)
{
	return (name.words[0] + 3 * name.words[1] + 5 * name.words[2]) * HASH_FACTOR;
}

static ALWAYS_INLINE struct map_slot *labels_recent_slot(struct analyzer *analyzer, uint64_t hash)
{
	return &analyzer->recent_labels[hash >> (64 - RECENT_BITS)];
}

/* The label, if a message has named it lately. Otherwise NULL. */
static ALWAYS_INLINE struct label *labels_find_recent(struct analyzer *analyzer,
						      struct short_name name)
{
	const uint64_t hash = short_name_hash(name);
	const struct map_slot *slot = labels_recent_slot(analyzer, hash);
	struct label *label = slot->key == hash ? slot->value : NULL;

	return label && short_name_equals(&label->short_name, name) ? label : NULL;
}

/* Named after the site and the detail together. NULL when memory runs out. */
struct label *label_with_detail(struct analyzer *analyzer, const struct site *site,
				struct strview detail);

/* Also fetches the start of its name, which follows it. */
static ALWAYS_INLINE void label_prefetch(const void *label)
{
	prefetch_bytes(label, sizeof(struct label) + 63);
}

/* Sets `is_window` and `trigger`. */
void label_find_roles(struct analyzer *analyzer, struct label *label);

void label_enter_interval(struct analyzer *analyzer, struct label *label);

static inline void label_count(struct analyzer *analyzer, struct label *label,
			       enum span_figure figure)
{
	if (!label->in_interval)
		label_enter_interval(analyzer, label);
	label->figures[figure]++;
}
