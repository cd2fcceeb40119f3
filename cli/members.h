/* The members of a merged target, in its totals. */
#pragma once

#include "cli/target/target.h"
#include "report/report.h"

/* A table of them all; or of just those that did not answer, whose figures are not up to date. */
int members_report_text(FILE *out, struct target *target, const struct snapshot *snapshot,
			bool wants_all);

/* As report_json(), with the figures of each member too. */
int members_report_json(FILE *out, struct target *target, const struct snapshot *snapshot);
