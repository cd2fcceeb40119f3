/* Totals that list the members of a merged target too. As report_text_with() and report_json(). */
#pragma once

#include "cli/target/target.h"
#include "report/report.h"

int members_report_text(FILE *out, struct target *target, const struct snapshot *snapshot,
			const struct text_opts *opts);
int members_report_json(FILE *out, struct target *target, const struct snapshot *snapshot);
