#include <math.h>

#include "cli/diff/compare.h"
#include "report/json/writer.h"
#include "report/text/describe.h"

static void put_values(struct json *json, const uint64_t *values)
{
	for (enum side side = OLD; side < SIDES; side++)
		json_figure(json, side_name(side), values[side]);
}

static void put_percent(struct json *json, const char *key, double percent)
{
	json_key(json, key);
	if (isfinite(percent))
		fprintf(json->out, "%.6g", percent);
	else
		fputs("null", json->out);
}

static void put_change(struct json *json, const struct change *change)
{
	put_values(json, change->values);
	put_percent(json, "percent", change_percent(change));
	json_bool(json, "over", change->over);
	if (change->is_noise)
		json_bool(json, "noise", true);
}

static void put_span(struct json *json, const void *item)
{
	const struct span_pair *pair = item;

	json_string(json, "name", pair->name);
	json_string(json, "category", pair->category);
	json_string(json, "presence", span_pair_presence(pair));
	json_bool(json, "folded", pair->folded);
	for (size_t i = 0; i < pair->change_count; i++) {
		json_begin(json, figure_key(pair->changes[i].figure), "{");
		put_change(json, &pair->changes[i]);
		json_end_in_line(json, '}');
	}
}

static void put_run_figure(struct json *json, const void *item)
{
	const struct change *change = item;
	const struct phrase path = phrase("%s.%s", change->set->path, figure_key(change->figure));

	json_string(json, "figure", path.text + 1);
	put_change(json, change);
}

static void put_band(struct json *json, const void *item)
{
	const struct band_pair *pair = item;

	json_string(json, "name", pair->name);
	json_string(json, "module", pair->module);
	put_change(json, &pair->change);
}

static void put_function(struct json *json, const void *item)
{
	const struct function_pair *pair = item;

	json_string(json, "name", pair->name);
	put_change(json, &pair->change);
	json_figure(json, "old_samples", pair->samples[OLD]);
	json_figure(json, "new_samples", pair->samples[NEW]);
}

static void put_functions(struct json *json, const struct comparison *comparison)
{
	if (!comparison->other_functions.figure)
		return;
	json_objects(json, "functions", comparison->functions.bytes, sizeof(struct function_pair),
		     BUFFER_COUNT(&comparison->functions, struct function_pair), put_function);
	json_begin(json, "other_functions", "{");
	put_change(json, &comparison->other_functions);
	json_bool(json, "grew", comparison->others_grew);
	json_end(json, '}');
}

int comparison_print_json(FILE *out, const struct comparison *comparison)
{
	struct json json = {out, NULL, ""};

	flockfile(out);
	json_begin(&json, NULL, "{");
	json_figure(&json, "schema", 1);
	put_percent(&json, "fail_over_percent",
		    comparison->threshold_percent < 0 ? NAN : comparison->threshold_percent);
	json_figure(&json, "gated", comparison->gated);
	json_figure(&json, "over", comparison->over);
	for (enum side side = OLD; side < SIDES; side++) {
		const struct run_group *group = &comparison->sides[side];

		json_begin(&json, side_name(side), "{");
		json_string(&json, "name", group->runs->name);
		json_figure(&json, "runs", group->count);
		json_figure(&json, "length_ns", group->length_ns);
		json_bool(&json, "complete", run_group_is_complete(group));
		json_end(&json, '}');
	}
	if (comparison->per) {
		json_begin(&json, "per", "{");
		json_string(&json, "name", comparison->per);
		put_values(&json,
			   (uint64_t[]){comparison->sides[OLD].work, comparison->sides[NEW].work});
		json_end(&json, '}');
	}
	json_objects(&json, "spans", comparison->spans.bytes, sizeof(struct span_pair),
		     BUFFER_COUNT(&comparison->spans, struct span_pair), put_span);
	json_objects(&json, "run", comparison->run.bytes, sizeof(struct change),
		     BUFFER_COUNT(&comparison->run, struct change), put_run_figure);
	json_objects(&json, "bands", comparison->bands.bytes, sizeof(struct band_pair),
		     BUFFER_COUNT(&comparison->bands, struct band_pair), put_band);
	put_functions(&json, comparison);
	json_end(&json, '}');
	putc_unlocked('\n', out);
	funlockfile(out);
	return 0;
}
