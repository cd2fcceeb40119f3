#pragma once

#include "base/buffer.h"
#include "snapshot/snapshot.h"

/* A member's share of a merged target's latest snapshot. */
struct share {
	struct snapshot *snapshot;
	int err; /* of its latest answer; if not 0, the snapshot is an earlier one */
	bool live;
	char name[256]; /* escape it */
};

const char *share_state_name(const struct share *share);

/* Frees a buffer of struct share, and their snapshots. */
void shares_finish(struct buffer *shares);
