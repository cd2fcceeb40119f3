/* Decides which changes fail the gate. */
#pragma once

#include "cli/diff/compare.h"

/* Marks the changes, and counts them in the comparison. */
void gate_judge(struct comparison *comparison);

/* False if the runs have spans or collections, and share none: one may have had tracing off. */
bool gate_has_enough(const struct comparison *comparison);
