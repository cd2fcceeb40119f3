/* Trends and heap bands, in words and in each format of report. */
#pragma once

#include "report/json/writer.h"
#include "report/svg/chart.h"
#include "report/text/describe.h"

#define TREND_SPARK_CELLS 10 /* of 3 bytes each, in a struct units */

/* Its name, and whatever tells it from others of that name. */
struct phrase trend_name(const struct snapshot *snapshot, const struct trend_row *row);
const char *trend_verdict(const struct trend_row *row);
struct units trend_value(const struct trend_row *row, double value);

/* The slope through a steady series is noise, or a warm-up or a jump that is over. */
static inline bool trend_has_slope(const struct trend_row *row)
{
	return row->verdict == TREND_RISING || row->verdict == TREND_FALLING;
}

/* Change per hour, or "-". */
struct units trend_slope(const struct trend_row *row);

/* From 0 to 1: where the sketch stands in a range that does not make much of small changes. */
double trend_level(const struct trend_row *row, size_t point);
struct units trend_spark(const struct trend_row *row);

/* There must be bands. `screen_width` is as in struct table. */
int bands_write_largest(FILE *out, const struct snapshot *snapshot, size_t most,
			size_t screen_width);
int trends_write_text(FILE *out, const struct snapshot *snapshot);
void trends_put_json(struct json *json);

/* Small charts, each on its own time axis, to go below the snapshot's. */
struct chart_annex trends_annex(const struct snapshot *snapshot);
