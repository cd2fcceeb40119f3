/* Turns the kernel's records into events. A span ends only at the end that belongs to its start. */
#pragma once

#include "base/map.h"
#include "collector/probes/abi.h"
#include "collector/probes/cost.h"
#include "collector/probes/naming.h"
#include "collector/probes/pairs.h"
#include "collector/stream.h"

/* What has been seen of one site's spans. The numbers are of those that reached their end. */
struct site_tally {
	uint64_t spans, total_ns;
	uint64_t cost_ns;      /* the part of the total that probes took */
	uint64_t costly_spans; /* those of which the probes took a large part */
	bool has_tail_call, has_unwound;
};

static inline bool cost_is_large(uint64_t cost_ns, uint64_t length_ns)
{
	return cost_ns && cost_ns >= length_ns / 5;
}

/* Zero it, and set `stream`, `sites`, `cost` and `naming.reveals`. */
struct matcher {
	struct stream *stream;
	const struct probe_site *sites;
	struct naming naming;
	struct pairs pairs;
	struct probe_cost cost;
	struct site_tally tallies[PROBE_SITES_MAX];
	struct map threads;
	uint64_t now_ns; /* in the merge's base: the time that events get */
	int err;
};

/* Takes over the text of a PROBE_VALUE. */
void matcher_take(struct matcher *matcher, const struct probe_record *record);
void matcher_add_notice(struct matcher *matcher, const char *text);

/* Records were lost here, so every open span is dropped. */
void matcher_lose(struct matcher *matcher, uint64_t count);
void matcher_finish(struct matcher *matcher);
