#include "report/text/trends.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "report/text/table.h"
#include "snapshot/heap_sample.h"
#include "snapshot/trend_fit.h"

#define GROWING_SHOWN 8
#define LARGEST_SHOWN 5

/* Also for what came down a socket, which may be anything. */
static uint64_t whole(double value)
{
	return value > 0 ? (uint64_t)fmin(round(value), 0x1p63) : 0;
}

struct phrase trend_name(const struct snapshot *snapshot, const struct trend_row *row)
{
	const char *name = snapshot_text(snapshot, row->name);
	const char *detail = snapshot_text(snapshot, row->place);

	if (!*detail || *detail == '<') /* "<built-in>", "<no location info>" */
		detail = snapshot_text(snapshot, row->module);

	struct phrase pid = row->pid ? phrase(" [%u]", row->pid) : (struct phrase){""};

	return phrase("%.700s%s%s%.200s%s%s", name, row->kind == TREND_RATE ? " /s" : "",
		      *detail ? " (" : "", detail, *detail ? ")" : "", pid.text);
}

const char *trend_verdict(const struct trend_row *row)
{
	static const char *const words[] = {"too early", "steady", "rising", "falling"};

	return words[row->verdict % ARRAY_SIZE(words)];
}

struct units trend_value(const struct trend_row *row, double value)
{
	if (row->kind == TREND_RATE)
		return units_rate(whole(value * 1000), 1000 * NS_PER_S);
	return row->kind == TREND_THREADS ? units_count(whole(value)) : units_bytes(whole(value));
}

static struct units trend_change(const struct trend_row *row, double change)
{
	struct units size = trend_value(row, fabs(change));

	if (!strcmp(size.text, trend_value(row, 0).text))
		return (struct units){"0"};
	return units_format("%c%s", change < 0 ? '-' : '+', size.text);
}

struct units trend_slope(const struct trend_row *row)
{
	return trend_has_slope(row) ? trend_change(row, row->per_hour) : (struct units){"-"};
}

double trend_level(const struct trend_row *row, size_t point)
{
	double low = INFINITY, high = 0;

	for (size_t i = 0; i < TREND_SKETCH; i++) {
		low = fmin(low, row->sketch[i]);
		high = fmax(high, row->sketch[i]);
	}

	double range = fmax(high - low, high / (row->verdict == TREND_RISING ? 50 : 2));

	return range > 0 ? fmin(fmax((row->sketch[point] - low) / range, 0), 1) : 0;
}

struct units trend_spark(const struct trend_row *row)
{
	static const char bars[] = "▁▂▃▄▅▆▇";
	struct units spark = {""};

	for (size_t i = 0; i < TREND_SPARK_CELLS; i++) {
		double level = trend_level(row, i * (TREND_SKETCH - 1) / (TREND_SPARK_CELLS - 1));

		memcpy(spark.text + 3 * i, bars + 3 * lround(level * 6), 3);
	}
	return spark;
}

/* "closure type", "cost centre". */
static const char *trend_breakdown(const struct snapshot *snapshot)
{
	static const char *const words[HEAP_BREAKDOWNS] = {
		"label",    "cost centre", "module",       "closure description", "type",
		"retainer", "biography",   "closure type", "info table",          "era",
	};

	return words[snapshot->profile.breakdown % HEAP_BREAKDOWNS];
}

static int write_table(FILE *out, const struct snapshot *snapshot, const char *title,
		       const struct trend_row *rows, size_t count, size_t screen_width)
{
	const struct table_column columns[] = {
		{title, TEXT_LEFT},       {"over", TEXT_RIGHT},   {"", TEXT_LEFT},
		{"first", TEXT_RIGHT},    {"latest", TEXT_RIGHT}, {"peak", TEXT_RIGHT},
		{"per hour", TEXT_RIGHT}, {"verdict", TEXT_LEFT}, {NULL},
	};
	struct table table = {columns, .screen_width = screen_width};

	for (const struct trend_row *row = rows; row < rows + count; row++) {
		table_add(&table, trend_name(snapshot, row).text);
		table_add(&table, units_duration(row->end_ns - row->start_ns).text);
		table_add(&table, trend_spark(row).text);
		table_add(&table, trend_value(row, row->first).text);
		table_add(&table, trend_value(row, row->latest).text);
		table_add(&table, trend_value(row, row->peak).text);
		table_add(&table, trend_slope(row).text);
		table_add(&table, trend_verdict(row));
	}
	return table_finish(&table, out);
}

int bands_write_largest(FILE *out, const struct snapshot *snapshot, size_t most,
			size_t screen_width)
{
	const size_t count = snapshot_count(snapshot, SNAPSHOT_BANDS);
	struct buffer copy = {0};
	struct trend_row *rows = buffer_append(&copy, snapshot_rows(snapshot, SNAPSHOT_BANDS),
					       count * sizeof(*rows));

	if (!rows)
		return -ENOMEM;
	qsort(rows, count, sizeof(*rows), trend_compare_peaks);

	const int err = write_table(out, snapshot, "Largest bands", rows, min_u64(count, most),
				    screen_width);

	buffer_finish(&copy);
	return err;
}

static int write_bands(FILE *out, const struct snapshot *snapshot)
{
	const struct trend_row *rows = snapshot_rows(snapshot, SNAPSHOT_BANDS);
	size_t count = snapshot_count(snapshot, SNAPSHOT_BANDS), growing = 0;

	if (!count)
		return 0;
	fprintf(out, "\nHeap profile by %s: %s, %s\n", trend_breakdown(snapshot),
		describe_many(snapshot->profile.sample_count, "sample").text,
		describe_many(snapshot->profile.band_count, "band").text);
	while (growing < min_u64(count, GROWING_SHOWN) && rows[growing].growth >= 1)
		growing++;

	int err = write_table(out, snapshot, "Bands by growth", rows, growing, 0);

	return err ? err : bands_write_largest(out, snapshot, LARGEST_SHOWN, 0);
}

int trends_write_text(FILE *out, const struct snapshot *snapshot)
{
	int err = write_table(out, snapshot, "Trend", snapshot_rows(snapshot, SNAPSHOT_TRENDS),
			      snapshot_count(snapshot, SNAPSHOT_TRENDS), 0);

	return err ? err : write_bands(out, snapshot);
}

/* Rates have three decimals, whatever the locale. */
static void put_number(struct json *json, const struct trend_row *row, const char *key,
		       double value)
{
	uint64_t size = whole(fabs(value) * (row->kind == TREND_RATE ? 1000 : 1));
	const char *sign = value < 0 && size ? "-" : "";

	json_key(json, key);
	if (row->kind == TREND_RATE)
		fprintf(json->out, "%s%" PRIu64 ".%03" PRIu64, sign, size / 1000, size % 1000);
	else
		fprintf(json->out, "%s%" PRIu64, sign, size);
}

static void put_row(struct json *json, const void *item)
{
	static const char *const kinds[TREND_KINDS] = {"live_bytes", "resident_bytes", "threads",
						       "span_rate", "band"};
	const struct trend_row *row = item;

	json_text(json, "name", row->name);
	if (row->kind == TREND_BAND) {
		json_text(json, "module", row->module);
		json_text(json, "place", row->place);
	} else {
		json_text(json, "category", row->module);
		json_string(json, "kind", kinds[row->kind % TREND_KINDS]);
	}
	json_figure_if(json, row->pid, "pid", row->pid);
	json_string(json, "verdict", trend_verdict(row));
	json_figure(json, "start_ns", row->start_ns);
	json_figure(json, "end_ns", row->end_ns);
	put_number(json, row, "first", row->first);
	put_number(json, row, "latest", row->latest);
	put_number(json, row, "peak", row->peak);
	put_number(json, row, "growth", row->growth);
	if (row->verdict == TREND_TOO_EARLY)
		json_literal(json, "per_hour", "null");
	else
		put_number(json, row, "per_hour", row->per_hour);
	json_begin(json, "sketch", "[");
	for (size_t i = 0; i < TREND_SKETCH; i++)
		put_number(json, row, NULL, row->sketch[i]);
	json_end_in_line(json, ']');
}

void trends_put_json(struct json *json)
{
	const struct profile_figures *profile = &json->snapshot->profile;

	json_rows(json, "trends", SNAPSHOT_TRENDS, put_row);
	if (!profile->sample_count) {
		json_literal(json, "heap_profile", "null");
		return;
	}
	json_begin(json, "heap_profile", "{");
	json_string(json, "breakdown", trend_breakdown(json->snapshot));
	json_figure(json, "samples", profile->sample_count);
	json_figure(json, "band_count", profile->band_count);
	json_rows(json, "bands", SNAPSHOT_BANDS, put_row);
	json_end(json, '}');
}
