/* speedscope's file format, with one profile of the type "sampled". */
#include "report/json/writer.h"
#include "report/profile/profile.h"
#include "report/text/describe.h"

static void put_frame(struct json *json, const void *item)
{
	const struct function_row *function = item;
	char name[4 * FUNCTION_TEXT_MAX];

	snprintf(name, sizeof(name), function->flags & FUNCTION_IS_SPAN ? "[%s]" : "%s",
		 snapshot_text(json->snapshot, function->name));
	json_string(json, "name", name);
	if (*snapshot_text(json->snapshot, function->file))
		json_text(json, "file", function->file);
	if (function->line)
		json_figure(json, "line", function->line);
}

static void put_index(struct json *json, const void *item)
{
	json_figure(json, NULL, *(const uint32_t *)item);
}

static void put_profile(struct json *json, const struct stack_profile *profile, const char *name)
{
	json_begin(json, NULL, "{");
	json_string(json, "type", "sampled");
	json_string(json, "name", profile->span ?: name);
	json_string(json, "unit", "nanoseconds");
	json_figure(json, "startValue", 0);
	json_figure(json, "endValue", profile->shares.cpu_ns);
	json_begin(json, "samples", "[");
	buffer_for_each (const struct stack_row, stack, &profile->stacks)
		json_range(json, NULL, SNAPSHOT_FRAMES, stack->frames, put_index);
	json_end(json, ']');
	json_begin(json, "weights", "[");
	buffer_for_each (const struct stack_row, stack, &profile->stacks)
		json_figure(json, NULL, stack->cpu_ns);
	json_end(json, ']');
	json_end(json, '}');
}

int stack_profile_write_speedscope(FILE *out, const struct stack_profile *profile)
{
	const struct phrase name = describe_program(profile->snapshot);
	struct json json = {out, profile->snapshot, ""};

	flockfile(out);
	json_begin(&json, NULL, "{");
	json_string(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(&json, "name", name.text);
	json_string(&json, "exporter", "evtap@" EVTAP_VERSION);
	json_begin(&json, "shared", "{");
	json_rows(&json, "frames", SNAPSHOT_FUNCTIONS, put_frame);
	json_end(&json, '}');
	json_begin(&json, "profiles", "[");
	put_profile(&json, profile, name.text);
	funlockfile(out);
	fputs("]}\n", out);
	return 0;
}
