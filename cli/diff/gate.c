#include "cli/diff/gate.h"

#include <math.h>

#include "base/clock.h"
#include "cli/diff/load.h"

#define FLOOR_BYTES (1 << 20)
#define FLOOR_NS NS_PER_MS
#define WHOLE_RUN_FLOOR_NS (25 * NS_PER_MS) /* a start and an exit vary by this much */

/* `floor` is the least rise that fails. */
static void judge(struct comparison *comparison, struct change *change, double floor)
{
	if (!change->figure->in[FOR_DIFF].gated || !change_is_known(change))
		return;

	double old = (double)change->values[OLD], rise = (double)change->values[NEW] - old;
	double allowed = old * comparison->threshold_percent / 100;
	double own_rise = rise - change->delay;
	bool has_risen = rise > allowed && rise >= floor;

	change->is_noise = has_risen && !comparison->is_strict &&
			   (own_rise <= fmax(allowed, change->spread) || own_rise < floor);
	change->over = has_risen && !change->is_noise;
	comparison->gated++;
	comparison->over += change->over;
	comparison->noisy += change->is_noise;
}

static double floor_of(const struct comparison *comparison, const struct change *change,
		       uint64_t default_ns)
{
	return (double)(change->figure->unit == FIGURE_BYTES ? FLOOR_BYTES
			: comparison->floor_ns               ? comparison->floor_ns
							     : default_ns);
}

/* A rise in a figure of one span, such as the median, counts once for each span. */
static void judge_pair(struct comparison *comparison, struct span_pair *pair)
{
	double spans = fmax(fmin(pair->durations[OLD].count, pair->durations[NEW].count), 1);

	for (size_t i = 0; i < pair->change_count && !pair->folded; i++) {
		struct change *change = &pair->changes[i];

		judge(comparison, change,
		      floor_of(comparison, change, FLOOR_NS) /
			      (figure_is_cumulative(change->figure) ? 1 : spans));
	}
}

static bool is_time_of_whole_run(const struct change *change)
{
	return CHANGE_IS_OF(change, struct snapshot, end_ns) ||
	       CHANGE_IS_OF(change, struct snapshot, cpu_ns);
}

void gate_judge(struct comparison *comparison)
{
	load_find_delays(comparison);
	if (comparison->threshold_percent < 0)
		return;
	buffer_for_each (struct span_pair, pair, &comparison->spans)
		judge_pair(comparison, pair);
	buffer_for_each (struct change, change, &comparison->run) {
		if (!is_time_of_whole_run(change)) {
			judge(comparison, change, floor_of(comparison, change, FLOOR_NS));
			continue;
		}
		/* With --per, the work does not set the length. */
		if (!comparison_is_complete(comparison) ||
		    (comparison->per && CHANGE_IS_OF(change, struct snapshot, end_ns)))
			continue;
		judge(comparison, change, floor_of(comparison, change, WHOLE_RUN_FLOOR_NS));
		comparison->gated_times += change_is_known(change);
	}
}

bool gate_has_enough(const struct comparison *comparison)
{
	bool has_more = comparison->spans.size;

	buffer_for_each (const struct change, change, &comparison->run)
		has_more |= change->figure->in[FOR_DIFF].gated && !is_time_of_whole_run(change);
	return comparison->gated > (has_more ? comparison->gated_times : 0);
}
