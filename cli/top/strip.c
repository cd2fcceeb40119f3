#include "cli/top/strip.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"

/* A narrow strip puts several buckets in a cell, so as to reach back this far. */
#define LEAST_REACH_NS (5 * NS_PER_S)

#define STEPS 8
static const char *const bars[STEPS + 1] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};

struct strip_axis strip_axis_fit(const struct figures *figures, int cells)
{
	const struct snapshot *snapshot = figures->snapshot;
	uint64_t first_ns = snapshot->buckets_start_ns, end_ns = snapshot->end_ns;
	struct strip_axis axis = {figures, cells, .start_ns = first_ns};

	if (cells < 1 || !snapshot->bucket_ns || end_ns <= first_ns) {
		axis.blank_cells = cells;
	} else if (!figures->live) {
		axis.cell_ns = howmany(end_ns - first_ns, cells);
	} else {
		/* Cells sit on multiples of their length, so they scroll and keep their shape. */
		uint64_t bucket_ns = snapshot->bucket_ns;
		uint64_t reach_ns = LEAST_REACH_NS;

		if (first_ns > snapshot->start_ns) /* the history is full */
			reach_ns = MIN(reach_ns, snapshot->bucket_count * bucket_ns);
		axis.cell_ns = MAX(howmany(reach_ns / bucket_ns, cells), 1) * bucket_ns;

		uint64_t after_last = howmany(end_ns, axis.cell_ns);
		uint64_t filled = MIN(after_last - first_ns / axis.cell_ns, (uint64_t)cells);

		axis.blank_cells = cells - (int)filled;
		axis.start_ns = (after_last - filled) * axis.cell_ns;
	}
	return axis;
}

struct units strip_reach(const struct strip_axis *axis)
{
	uint64_t reach_ns = axis->cells * axis->cell_ns;

	if (reach_ns >= NS_PER_S && reach_ns < 99 * NS_PER_S)
		return units_format("%.2gs", (double)reach_ns / NS_PER_S);
	return units_duration(reach_ns);
}

static double cell_value(const struct strip_axis *axis, const float *values, int cell)
{
	if (!values || cell < axis->blank_cells)
		return NAN;

	uint64_t from_ns = axis->start_ns + (cell - axis->blank_cells) * axis->cell_ns;
	return figures_mean(axis->figures, values, from_ns, from_ns + axis->cell_ns);
}

double strip_peak(const struct strip_axis *axis, const float *values)
{
	double peak = 0;

	for (int cell = 0; values && cell < axis->cells; cell++)
		peak = fmax(peak, cell_value(axis, values, cell));
	return peak;
}

struct strip_look strip_own_look(const struct strip_axis *axis, const float *values,
				 enum style style)
{
	struct strip_look look = {style, strip_peak(axis, values), 1};

	for (int cell = 0; cell < axis->cells; cell++)
		look.empty = fmin(look.empty, cell_value(axis, values, cell));
	return look;
}

double strip_round_share(double share)
{
	static const double scales[] = {0.01, 0.02, 0.05, 0.1, 0.2, 0.5};

	for (size_t i = 0; i < ARRAY_SIZE(scales); i++)
		if (share <= scales[i])
			return scales[i];
	return 1;
}

void strip_paint(struct pen pen, const struct strip_axis *axis, const float *values,
		 struct strip_look look)
{
	const struct snapshot *snapshot = axis->figures->snapshot;
	const float *lost = snapshot_strip(snapshot, snapshot->lost_strip);
	int steps = look.height * STEPS - 1; /* leaves a gap below the row above */

	for (int cell = 0; cell < axis->cells; cell++) {
		double value =
			(cell_value(axis, values, cell) - look.empty) / (look.full - look.empty);
		int level = value > 0 ? (int)fmax(round(fmin(value, 1) * steps), 1) : 0;
		struct pen column = pen_take(&pen, 1);

		for (int line = 0; line < look.height; line++) {
			struct pen spot = {column.y + line, column.x, column.end};
			int above_floor = level - (look.height - 1 - line) * STEPS;

			if (line == 0 && cell_value(axis, lost, cell) > 0)
				pen_put(&spot, STYLE_BAD, "!");
			else
				pen_put(&spot, look.style, "%s",
					bars[MIN(MAX(above_floor, 0), STEPS)]);
		}
	}
}
