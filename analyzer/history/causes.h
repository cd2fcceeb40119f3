/* The parts of a snapshot that say why: slow instances, and waits. */
#pragma once

#include "analyzer/state.h"
#include "snapshot/draft.h"

/* Where a snapshot's slow instances come from. */
struct slow_sources {
	const struct buffer *slowest;
	const struct period *history; /* for INSTANCE_RECENT; or NULL */
	uint64_t since_ns;            /* those of `slowest` that ended earlier are left out */
	struct map oldest_open;       /* by label index: a struct span */
};

/* Sets `oldest_open`, which the caller finishes. */
void causes_find_open(struct draft *draft, const struct analyzer *analyzer,
		      struct slow_sources *sources);

struct row_range causes_add_instances(struct draft *draft, struct analyzer *analyzer,
				      const struct slow_sources *sources,
				      const struct label *label);

/* One span, which has been settled. */
struct row_range causes_add_span(struct draft *draft, struct analyzer *analyzer,
				 const struct span *span, bool is_open);

struct row_range causes_add_open_instance(struct draft *draft, const struct instance *instance);

/* Those that reach into the draft's period. */
void causes_add_stalls(struct draft *draft, struct analyzer *analyzer);

/* The tally's waits, and those that have not ended. */
void causes_add_waits(struct draft *draft, const struct analyzer *analyzer,
		      const struct tally *tally);
