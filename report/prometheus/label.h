/* What samples and exemplars both write. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"

#define SECONDS_FORMAT "%" PRIu64 ".%09" PRIu64
#define SECONDS(ns) (ns) / NS_PER_S, (ns) % NS_PER_S

/* The text is harmless already, so it has no newline. */
static inline void metric_put_label(FILE *out, char before, const char *label, const char *text)
{
	fprintf(out, "%c%s=\"", before, label);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			putc_unlocked('\\', out);
		putc_unlocked(*text, out);
	}
	putc_unlocked('"', out);
}
