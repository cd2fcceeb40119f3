/* The timed report as a chart, with as many rows as there is room for. */
#pragma once

#include "report/svg/chart.h"
#include "report/timed/selection.h"

/*
 * `chart` has its title, style and warnings. `most_rows` is 0 to fit a screen. Returns 0 or a
 * negative errno.
 */
int picture_write(FILE *out, struct selection *selection, struct chart *chart, size_t most_rows);
