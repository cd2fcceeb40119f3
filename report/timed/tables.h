/* The two text reports, laid out as ghc-events-analyze lays them out. */
#pragma once

#include <stdio.h>

#include "report/timed/selection.h"

/* Both return 0 or a negative errno. */
int table_write_totals(FILE *out, struct selection *selection);
/* `may_overlap`: one key can have more than a bucket's time in it. */
int table_write_timed(FILE *out, struct selection *selection, bool may_overlap);
