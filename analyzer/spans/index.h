/* Finds the open span that a stop means, when that is not its thread's newest. */
#pragma once

#include "analyzer/state.h"

/* The thread's newest such span; or else, for a text, the oldest of another thread; or NULL. */
struct span *span_seek(struct analyzer *analyzer, struct traced_thread *thread,
		       const struct label *label, uint64_t subscript, bool is_text);

/* The oldest open span with the same subscript, unless that has the same label too. Or NULL. */
struct span *span_seek_request(struct analyzer *analyzer, const struct span *inner);
