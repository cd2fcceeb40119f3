/* Chooses the ticks of a time axis, and formats their labels. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"

struct axis {
	uint64_t start_ns, end_ns;
	uint64_t unix_ns_at_zero; /* labels are UTC, unless this is UINT64_MAX */
	bool in_ms;               /* if not UTC, labels are milliseconds whatever the length */
	uint64_t step_ns;         /* between ticks; 0 asks for a round one */

	/* Set by axis_plan(). Tick i is at start_ns + first_ns + i * step_ns. */
	uint64_t first_ns;
	uint64_t label_every; /* in ticks */
};

/* Spaces the labels so that they do not touch on an axis `columns` characters long. */
void axis_plan(struct axis *axis, unsigned columns);

struct units axis_label(const struct axis *axis, uint64_t time_ns);
