/* Each draws a snapshot in one format. Errors show in ferror(out), or as a negative errno. */
#pragma once

#include <stdio.h>

#include "snapshot/snapshot.h"

/* How many rows of spans and waits the text has, and of how many spans it lists the slowest. */
struct text_opts {
	size_t most_spans, most_slowest, most_waits;
	size_t most_gauges;     /* of counters, and of marks */
	const char *slowest_of; /* if not NULL, it lists those of this span alone */
};

int report_text_with(FILE *out, const struct snapshot *snapshot, const struct text_opts *opts);
int report_text(FILE *out, const struct snapshot *snapshot);
/* One screen, `width` columns wide. */
int report_summary(FILE *out, const struct snapshot *snapshot, size_t width);
/* All about the spans that have this name. */
int report_span(FILE *out, const struct snapshot *snapshot, const char *name);
int report_json(FILE *out, const struct snapshot *snapshot);
int report_svg(FILE *out, const struct snapshot *snapshot);

/* What every text, and every JSON object, starts with. */
struct json;
void report_text_heading(FILE *out, const struct snapshot *snapshot);
void report_json_heading(struct json *json);

/* The JSON without its closing brace, and with only the first rows of each table; 0 means all. */
void report_json_open(FILE *out, const struct snapshot *snapshot, size_t row_limit);

/* The part of the text that says why: findings, the slowest instances, and waits. */
int report_causes(FILE *out, const struct snapshot *snapshot, const struct text_opts *opts);
int report_span_causes(FILE *out, const struct snapshot *snapshot, const struct span_row *span);

/* The busiest rows of a table. `screen_width` is as in struct table. */
int report_threads(FILE *out, const struct snapshot *snapshot, size_t most, size_t screen_width);
int report_counters(FILE *out, const struct snapshot *snapshot, size_t most, size_t screen_width);
int report_marks(FILE *out, const struct snapshot *snapshot, size_t most, size_t screen_width);
