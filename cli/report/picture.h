/* The timed report as a chart, with as many rows as there is room for. */
#pragma once

#include "analyzer/report/chart.h"
#include "cli/report/selection.h"

/*
 * `chart` has its title, style and warnings. `most_rows` is 0 to fit a screen. Returns 0 or a
 * negative errno.
 */
int picture_write(FILE *out, struct selection *selection, struct chart *chart, size_t most_rows);
