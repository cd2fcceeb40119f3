/* Counters in Prometheus's text format. */
#pragma once

#include <stdio.h>

#include "report/prometheus/counters.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define OPENMETRICS_TYPE "application/openmetrics-text"
#define OPENMETRICS_CONTENT_TYPE OPENMETRICS_TYPE "; version=1.0.0; charset=utf-8"

/* `epoch` labels every counter, and changes when they restart. Errors show in ferror(out). */
void report_metrics(FILE *out, const struct target_counters *targets, size_t count, uint64_t epoch);

/* The same samples as OpenMetrics, which adds exemplars. */
void report_openmetrics(FILE *out, const struct target_counters *targets, size_t count,
			uint64_t epoch);
