/* Adds the deltas that have been drained to the totals, and to every period. */
#pragma once

#include "analyzer/state.h"

#define DELTAS_BYTES (128 * 1024)

void deltas_distribute(struct analyzer *analyzer);

/* Call it while draining many deltas, to keep their memory small. */
static inline void deltas_distribute_if_many(struct analyzer *analyzer)
{
	if (analyzer->deltas.size > DELTAS_BYTES)
		deltas_distribute(analyzer);
}
