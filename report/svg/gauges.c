#include "report/svg/gauges.h"

#include <math.h>
#include <string.h>

#include "base/decimal.h"
#include "report/text/describe.h"

#define MOST_COUNTERS 6

static struct units short_level(const char *name, int64_t digits, uint64_t places)
{
	int64_t value = decimal_digits((struct decimal){digits, places}, 0);
	unsigned shown = value > -10 && value < 10 ? 3 : 1;

	if (places && value > -1000 && value < 1000)
		return units_decimal(decimal_digits((struct decimal){digits, places}, shown),
				     shown);
	if (value < 0)
		return units_format("-%s", units_count(-(uint64_t)value).text);
	return strcmp(name, COUNTER_RESIDENT) ? units_count(value) : units_bytes(value);
}

static void add_counter(struct chart *chart, const struct snapshot *snapshot,
			const struct counter_row *row, float *scratch)
{
	const char *name = snapshot_text(snapshot, row->name);
	const float *levels = snapshot_strip(snapshot, row->strip);
	struct phrase tooltip =
		phrase("last %s, min %s, max %s\n"
		       "the height is the highest value at each time, on a scale from 0",
		       describe_level(snapshot, row, row->last).text,
		       describe_level(snapshot, row, row->min).text,
		       describe_level(snapshot, row, row->max).text);
	struct chart_row line = {
		.kind = CHART_COUNTER,
		.name = name,
		.tooltip = tooltip.text,
		.figures = {short_level(name, row->last, row->places),
			    short_level(name, row->min, row->places),
			    short_level(name, row->max, row->places), units_count(row->updates)},
		.values = levels ? scratch : NULL,
	};
	float low = 0, high = 0;

	for (size_t i = 0; levels && i < snapshot->bucket_count; i++) {
		low = fminf(low, levels[i]);
		high = fmaxf(high, levels[i]);
	}
	for (size_t i = 0; levels && i < snapshot->bucket_count; i++)
		scratch[i] = (levels[i] - low) / fmaxf(high - low, 1);
	line.baseline = -low / fmaxf(high - low, 1);
	chart_add(chart, &line);
}

size_t gauges_counter_rows(const struct snapshot *snapshot)
{
	return min_u64(snapshot_count(snapshot, SNAPSHOT_COUNTERS), MOST_COUNTERS);
}

void gauges_add_counters(struct chart *chart, const struct snapshot *snapshot, float *scratch)
{
	const struct counter_row *rows = snapshot_rows(snapshot, SNAPSHOT_COUNTERS);
	size_t count = snapshot_count(snapshot, SNAPSHOT_COUNTERS);
	size_t shown = gauges_counter_rows(snapshot);
	struct phrase title =
		shown < count ? phrase("Counters, %zu of %zu", shown, count) : phrase("Counters");

	if (shown)
		chart_add(chart,
			  &(struct chart_row){CHART_HEADING, title.text,
					      .figures = {{"last"}, {"min"}, {"max"}, {"set"}}});
	for (size_t i = 0; i < shown; i++)
		add_counter(chart, snapshot, &rows[i], scratch);
}

void gauges_add_marks(struct chart *chart, const struct snapshot *snapshot, float *scratch)
{
	const struct mark_row *rows = snapshot_rows(snapshot, SNAPSHOT_MARKS);
	bool has_others = false;

	memset(scratch, 0, snapshot->bucket_count * sizeof(float));
	for (size_t i = 0; snapshot->bucket_count && i < snapshot_count(snapshot, SNAPSHOT_MARKS);
	     i++) {
		const float *counts = snapshot_strip(snapshot, rows[i].strip);

		if (counts) {
			chart_add(chart, &(struct chart_row){CHART_MARK,
							     snapshot_text(snapshot, rows[i].name),
							     .values = counts});
		} else if (rows[i].last_ns >= snapshot->buckets_start_ns) {
			scratch[snapshot_bucket_at(snapshot, rows[i].last_ns)]++;
			has_others = true;
		}
	}
	if (has_others)
		chart_add(chart, &(struct chart_row){CHART_MARK, "other marks, latest of each",
						     .values = scratch});
}
