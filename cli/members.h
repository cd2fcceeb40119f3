/* Totals that list the members of a merged target too. As report_text() and report_json(). */
#pragma once

#include "cli/target/target.h"

int members_report_text(FILE *out, struct target *target, const struct snapshot *snapshot);
int members_report_json(FILE *out, struct target *target, const struct snapshot *snapshot);
