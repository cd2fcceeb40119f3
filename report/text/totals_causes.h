/* The part of the text that says why: findings, the slowest instances, and waits. */
#pragma once

#include "report/report.h"

int report_causes(FILE *out, const struct snapshot *snapshot, const struct text_opts *opts);
