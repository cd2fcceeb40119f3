#include "cli/top/figures.h"

#include <math.h>
#include <sys/param.h>

#include "cli/target/merged.h"

const struct share *figures_share_of(const struct figures *figures, const struct member_row *member)
{
	const struct member_row *members = snapshot_rows(figures->snapshot, SNAPSHOT_MEMBERS);
	size_t index = member - members;

	return index < BUFFER_COUNT(&figures->shares, struct share)
		       ? &BUFFER_ITEMS(&figures->shares, struct share)[index]
		       : NULL;
}

static bool shows_recent(const struct figures *figures)
{
	return figures->live && figures->snapshot->recent_ns;
}

struct ratio figures_rate(const struct figures *figures, uint64_t recent, uint64_t all)
{
	if (shows_recent(figures))
		return (struct ratio){recent, figures->snapshot->recent_ns};
	return (struct ratio){all, snapshot_length_ns(figures->snapshot)};
}

struct ratio figures_share(const struct figures *figures, struct strip_ref strip, uint64_t all_ns)
{
	const struct snapshot *snapshot = figures->snapshot;
	const float *values = snapshot_strip(snapshot, strip);
	uint64_t recent_ns = MIN(snapshot->recent_ns, snapshot->end_ns), part_ns = FIGURE_NONE;

	if (values) {
		double share = figures_mean(figures, values, snapshot->end_ns - recent_ns,
					    snapshot->end_ns);

		part_ns = (uint64_t)llround(share * (double)recent_ns);
	}
	return figures_rate(figures, part_ns, all_ns);
}

struct ratio figures_cap_share(const struct figures *figures, const struct cap_row *cap)
{
	if (shows_recent(figures))
		return figures_share(figures, cap->strip, cap->run_ns);
	return (struct ratio){cap->run_ns, cap->period_ns};
}

struct ratio figures_gc_share(const struct figures *figures)
{
	const struct gc_figures *gc = &figures->snapshot->gc;

	if (shows_recent(figures))
		return figures_share(figures, gc->strip, gc->stopped_ns);
	return (struct ratio){gc->stopped_ns, snapshot_process_ns(figures->snapshot)};
}

double figures_mean(const struct figures *figures, const float *strip, uint64_t from_ns,
		    uint64_t to_ns)
{
	struct bucket_axis axis = snapshot_axis(figures->snapshot);
	double sum = 0, weight = 0;

	bucket_for_each_piece (piece, &axis, from_ns, to_ns) {
		sum += strip[piece.bucket] * (double)(piece.to_ns - piece.from_ns);
		weight += (double)(piece.to_ns - piece.from_ns);
	}
	return weight > 0 ? sum / weight : 0;
}
