/* Turns the kernel's records into events. A span ends only at the end that belongs to its start. */
#pragma once

#include "base/map.h"
#include "collector/probes/abi.h"
#include "collector/stream.h"

/* Zeroed but for the stream, it is ready. */
struct matcher {
	struct stream *stream;
	struct map threads;
	uint64_t now_ns; /* in the merge's base: the time that events get */
	int err;
};

void matcher_take(struct matcher *matcher, const struct probe_record *record);

/* Records are missing from here on, so nothing that is under way can be trusted. */
void matcher_lose(struct matcher *matcher, uint64_t count);
void matcher_finish(struct matcher *matcher);
