/* Counters in Prometheus's text format, as docs/metrics.md lists them. */
#pragma once

#include <stdio.h>

#include "report/prometheus/counters.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* `epoch` labels every counter, and changes when they restart. Errors show in ferror(out). */
void report_metrics(FILE *out, const struct target_counters *targets, size_t count, uint64_t epoch);
