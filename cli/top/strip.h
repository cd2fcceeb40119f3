/* Values over time, as bars of an eighth of a line to a step. */
#pragma once

#include "base/units.h"
#include "cli/top/figures.h"
#include "cli/top/paint.h"

/* Which time each of `cells` columns stands for. */
struct strip_axis {
	const struct figures *figures;
	int cells;
	int blank_cells;   /* at the left, before the first bucket */
	uint64_t start_ns; /* of the first cell after those */
	uint64_t cell_ns;
};

/* The latest buckets of a live target, ending at the right edge; or all of a log's. */
struct strip_axis strip_axis_fit(const struct figures *figures, int cells);

/* The time across it, in few digits. */
struct units strip_reach(const struct strip_axis *axis);

/* The highest cell. `values` may be NULL, here and below. */
double strip_peak(const struct strip_axis *axis, const float *values);

/* The least of 1, 2, 5, 10, 20, 50 and 100% that holds the share: a scale that seldom moves. */
double strip_round_share(double share);

struct strip_look {
	enum style style;
	double full; /* the value that fills all `height` lines */
	int height;
	double empty; /* the value that fills none */
};

/* One line, from 0 or the lowest cell to the highest. */
struct strip_look strip_own_look(const struct strip_axis *axis, const float *values,
				 enum style style);

/* From the pen's line down. A cell that lost events shows as "!". */
void strip_paint(struct pen pen, const struct strip_axis *axis, const float *values,
		 struct strip_look look);
