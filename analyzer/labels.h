/* The names of spans, each with its figures. */
#pragma once

#include "analyzer/state.h"

/* No label when memory runs out. A folded name is kept apart from others by its subscript. */
struct span_key labels_get(struct analyzer *analyzer, struct slice name, struct slice category,
			   uint64_t subscript);

/* Named after the site and the detail together. NULL when memory runs out. */
struct label *label_with_detail(struct analyzer *analyzer, const struct site *site,
				struct slice detail);

/* Whether it is the `window`, and has a trigger. */
void label_find_roles(struct analyzer *analyzer, struct label *label);

void label_enter_slice(struct analyzer *analyzer, struct label *label);

static inline void label_count(struct analyzer *analyzer, struct label *label,
			       enum span_figure figure)
{
	if (!label->in_slice)
		label_enter_slice(analyzer, label);
	label->figures[figure]++;
}
