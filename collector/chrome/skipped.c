#include "collector/chrome/skipped.h"

#include <stdio.h>

#include "base/units.h"

static const struct {
	const char *phases;
	const char *noun, *rest; /* the plural's "s" goes between them */
} kinds[SKIP_KINDS] = {
	[SKIP_SAMPLE] = {"P", "sample", ""},
	[SKIP_FLOW] = {"stf", "flow event", ""},
	[SKIP_ASYNC_STEP] = {"Tp", "step", " of async spans"},
	[SKIP_OBJECT] = {"NOD", "object event", ""},
	[SKIP_MEMORY_DUMP] = {"vV", "memory dump", ""},
	[SKIP_RUNTIME] = {"", "event", " of capabilities, thread states and GC"},
	[SKIP_MESSAGE] = {"", "message", ""},
	[SKIP_OTHER_EVENT] = {"", "event", " of another kind"},
	[SKIP_COUNTER_VALUE] = {"", "counter value", " with no usable number"},
	[SKIP_SYSTEM_TRACE] = {"", "system trace", " (\"systemTraceEvents\")"},
	[SKIP_FILE] = {"", "JSON file", " with no trace, or with one that evtap wrote"},
	[SKIP_NEGATIVE_LENGTH] = {"", "span", " had a negative length, which counts as 0"},
	[SKIP_ROUNDED] = {"", "counter value",
			  " had to be rounded, to fit the range of the counter"},
};

enum chrome_skip chrome_skip_of_phase(char phase)
{
	for (enum chrome_skip kind = 0; kind < SKIP_LEFT_OUT; kind++) {
		if (strchr(kinds[kind].phases, phase))
			return kind;
	}
	return SKIP_OTHER_EVENT;
}

static char *put_count(char *at, const uint64_t *counts, enum chrome_skip kind)
{
	return at + sprintf(at, "%s %s%s%s", units_exact(counts[kind]).text, kinds[kind].noun,
			    counts[kind] == 1 ? "" : "s", kinds[kind].rest);
}

void chrome_skips_put_notices(const uint64_t counts[SKIP_KINDS], struct chrome_timeline *timeline)
{
	char notice[SKIP_KINDS * 100], *end = notice;

	for (enum chrome_skip kind = 0; kind < SKIP_LEFT_OUT; kind++) {
		if (counts[kind])
			end = put_count(stpcpy(end, end == notice ? "skipped " : "; "), counts,
					kind);
	}
	if (end != notice)
		timeline_put(timeline, PAYLOAD(notice, strview_of(notice)));
	for (enum chrome_skip kind = SKIP_LEFT_OUT; kind < SKIP_KINDS; kind++) {
		if (counts[kind])
			timeline_put(timeline,
				     PAYLOAD(notice,
					     {notice, put_count(notice, counts, kind) - notice}));
	}
}
