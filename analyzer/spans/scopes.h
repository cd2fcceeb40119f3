/* Finds the span of a scope that has ended out of turn, as one in a coroutine does. */
#pragma once

#include "analyzer/state.h"

/* NULL if the trace does not have its begin. */
struct span *scopes_find(const struct analyzer *analyzer, const struct site *site,
			 struct scope_end_fields end);
