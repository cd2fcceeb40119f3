/* Each draws a snapshot in one format. Errors show in ferror(out), or as a negative errno. */
#pragma once

#include <stdio.h>

#include "analyzer/snapshot.h"

int report_text(FILE *out, const struct snapshot *snapshot);
int report_json(FILE *out, const struct snapshot *snapshot);
int report_svg(FILE *out, const struct snapshot *snapshot);
