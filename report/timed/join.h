#pragma once

#include "base/sorter.h"

/* Makes one row of all the parts that share a key. Returns 0 or a negative errno. */
int join_parts(struct sorter *parts, struct spool *rows);
