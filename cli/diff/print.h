/* Draws a comparison. Errors show in ferror(out), or as a negative errno. */
#pragma once

#include <stdio.h>

#include "cli/diff/compare.h"

int comparison_print_text(FILE *out, const struct comparison *comparison);
int comparison_print_json(FILE *out, const struct comparison *comparison);

/* Names each figure that failed the gate, on stderr. */
void comparison_complain(const struct comparison *comparison);
