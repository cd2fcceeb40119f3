#include "analyzer/about.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"
#include "snapshot/draft.h"

#include "analyzer/gc/gc.h"
#include "eventlog/arguments.h"

static void replace(struct strview *kept, struct strview text)
{
	free((void *)kept->bytes);
	*kept = strview_copy(text);
}

void about_on_rts(struct analyzer *analyzer, struct strview version)
{
	replace(&analyzer->rts, strview_take_string(&version));
}

void about_on_arguments(struct analyzer *analyzer, struct strview arguments)
{
	while (arguments.size && !arguments.bytes[arguments.size - 1])
		arguments.size--;
	replace(&analyzer->arguments, arguments);

	struct strview path = strview_take_string(&arguments);
	const char *slash = memrchr(path.bytes, '/', path.size);

	if (slash)
		path = (struct strview){slash + 1, path.bytes + path.size - slash - 1};
	if (!analyzer->opts.program)
		replace(&analyzer->program, path);
}

void about_on_heap(struct analyzer *analyzer, struct heap_info_fields heap)
{
	analyzer->setup.generations = heap.generations;
	analyzer->setup.nursery_bytes = heap.nursery_bytes;
	analyzer->setup.max_heap_bytes = heap.max_bytes;
}

void about_on_setup(struct analyzer *analyzer, struct rts_setup_fields setup)
{
	analyzer->has_setup = true;
	analyzer->setup.rtsopts = min_u64(setup.rtsopts, RTSOPTS_UNKNOWN);
	analyzer->setup.choices = setup.choices;
	analyzer->setup.cpus = setup.cpus;
	analyzer->setup.millicpus = setup.millicpus;
}

static uint16_t choices_in_arguments(struct strview arguments)
{
	enum argument_owner owner = FOR_PROGRAM;
	uint16_t choices = 0;

	while (arguments.size) {
		const struct strview word = strview_take_string(&arguments);

		if (!argument_changes_owner(word.bytes, &owner) && owner == FOR_RUNTIME)
			choices |= rts_flag_choice(word.bytes, word.size);
	}
	return choices;
}

struct rts_setup about_setup(const struct analyzer *analyzer)
{
	struct rts_setup setup = analyzer->setup;

	if (!analyzer->has_setup)
		setup.rtsopts = RTSOPTS_UNKNOWN;
	if (setup.rtsopts == RTSOPTS_UNKNOWN)
		setup.choices |= choices_in_arguments(analyzer->arguments);
	for_each_real_cap (cap, analyzer) {
		if (cap->added_ns || cap->disabled)
			setup.choices |= GC_CHOSE_CAPABILITIES;
	}
	return setup;
}

bool about_has_notice(const struct analyzer *analyzer, struct strview text)
{
	for (size_t i = 0; i < analyzer->notice_count; i++) {
		if (analyzer->notices[i].size == text.size &&
		    !memcmp(analyzer->notices[i].bytes, text.bytes, text.size))
			return true;
	}
	return false;
}

void about_add_notice(struct analyzer *analyzer, struct strview text)
{
	if (text.size && !about_has_notice(analyzer, text) && analyzer->notice_count < NOTICES_MAX)
		replace(&analyzer->notices[analyzer->notice_count++], text);
}

void about_on_other_event(struct analyzer *analyzer, uint16_t type)
{
#define IS_KNOWN(NAME, ...) [EVENT_##NAME] = true,
	static const bool is_known[EVENT_TYPES] = {EVENT_SCHEMA(IS_KNOWN, )};

	analyzer->unknown_events += type >= EVENT_TYPES || !is_known[type] || type == EVENT_FOREIGN;
}

static void add_skipped_row(struct draft *draft, uint64_t count, const char *why)
{
	char text[128];

	snprintf(text, sizeof(text), "skipped %s event%s %s", units_exact(count).text,
		 count == 1 ? "" : "s", why);
	if (count)
		draft_add_notice(draft, strview_of(text));
}

void about_add_notice_rows(struct draft *draft, const struct analyzer *analyzer)
{
	for (size_t i = 0; i < analyzer->notice_count; i++)
		draft_add_notice(draft, analyzer->notices[i]);
	add_skipped_row(draft, analyzer->unknown_events,
			"of a type that this version of evtap does not know");
	add_skipped_row(draft, analyzer->short_events,
			"with too few bytes for the fields of that type");
	add_skipped_row(draft, analyzer->foreign_messages,
			"with a binary message of an unknown format");
	add_skipped_row(draft, analyzer->otel.damaged_messages,
			"with a damaged OpenTelemetry message");
	add_skipped_row(draft, analyzer->otel.unnamed_metrics,
			"with a metric of an unknown OpenTelemetry instrument");
}

void about_finish(struct analyzer *analyzer)
{
	free((void *)analyzer->program.bytes);
	free((void *)analyzer->arguments.bytes);
	free((void *)analyzer->rts.bytes);
	for (size_t i = 0; i < analyzer->notice_count; i++)
		free((void *)analyzer->notices[i].bytes);
}
