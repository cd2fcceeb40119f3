#pragma once

#include "cli/top/figures.h"
#include "cli/top/paint.h"

/* Each paints at the top of the area, if there is room, and takes those lines from it. */

/* Bars for the capabilities, GC and heap, and the main rates beside them. */
void meters_paint(const struct figures *figures, struct line_range *area);

/* What was lost, then the source's notices, latest first. */
void alerts_paint(const struct figures *figures, struct line_range *area, int max_lines);

/* The findings: a line each, or two where there is room. */
void findings_paint(const struct figures *figures, struct line_range *area, int max_lines);
