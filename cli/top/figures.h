/* The snapshot on show, and what "now" means for it: the last moments, or the whole of a log. */
#pragma once

#include "base/buffer.h"
#include "snapshot/snapshot.h"

struct view;

struct figures {
	const struct snapshot *snapshot;
	bool live;
	struct buffer shares; /* of a merged snapshot, as target_copy_shares() gives them */
	/* In a pane: the row that it is about, and that row's view. Otherwise both are NULL. */
	const struct view *subject_view;
	const void *subject;
};

/* The subject, if it is a row of that view; or else NULL. */
static inline const void *figures_subject(const struct figures *figures, const struct view *view)
{
	return figures->subject_view == view ? figures->subject : NULL;
}

/* NULL for a member that ended long ago. */
const struct share *figures_share_of(const struct figures *figures,
				     const struct member_row *member);

/* So much out of so much: a share, or a rate per nanosecond. `part` may be FIGURE_NONE. */
struct ratio {
	uint64_t part, whole;
};

/* `recent` over the snapshot's recent_ns; for a log, `all` over its length. */
struct ratio figures_rate(const struct figures *figures, uint64_t recent, uint64_t all);

/* The same for time, with the recent part read from a strip of shares. */
struct ratio figures_share(const struct figures *figures, struct strip_ref strip, uint64_t all_ns);

/* The same for a capability's running time. Of a log it is out of its own process's time. */
struct ratio figures_cap_share(const struct figures *figures, const struct cap_row *cap);

/* The same for GC pauses. Of several processes it is the mean, not the sum. */
struct ratio figures_gc_share(const struct figures *figures);

/* The mean of a strip between two times, leaving out any time that has no buckets. */
double figures_mean(const struct figures *figures, const float *strip, uint64_t from_ns,
		    uint64_t to_ns);
