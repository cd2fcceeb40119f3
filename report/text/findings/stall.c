#include "report/text/findings/sentences.h"

#include <string.h>

#include "report/text/functions.h"

static struct phrase describe_culprit(const struct snapshot *snapshot, const struct stall_row *row)
{
	const struct instance_row *instance = stall_instance(snapshot, row);
	const char *span = snapshot_text(snapshot, row->span);
	const char *outermost = snapshot_text(snapshot, row->outermost);
	const char *label = snapshot_text(snapshot, row->thread_label);
	struct phrase text = *label ? phrase("`%s` (thread %u)", label, (unsigned)row->thread)
				    : phrase("Thread %u", (unsigned)row->thread);

	if (row->pid)
		text = phrase("%s of pid %u", text.text, row->pid);
	if (!instance)
		return *span ? phrase("%s, forked in `%s`,", text.text, span) : text;
	text = phrase("%s in %s", text.text, describe_instance(snapshot, span, instance).text);
	return strcmp(span, outermost) != 0 ? phrase("%s of `%s`", text.text, outermost) : text;
}

static struct phrase describe_harm(const struct stall_row *row)
{
	if (row->stops_world)
		return phrase(row->is_open ? "has stopped the whole program"
					   : "stopped the whole program");
	return phrase("%s %s on capability %u", row->is_open ? "has delayed" : "delayed",
		      describe_many(row->held_threads, "thread").text, row->cap);
}

struct phrase describe_stall(const struct snapshot *snapshot, const struct symptom *symptom)
{
	const struct stall_row *row = symptom->stall;
	const struct instance_row *instance = stall_instance(snapshot, row);
	const struct units length = units_duration(row->duration_ns);
	struct phrase text = phrase("The whole program stopped for %s: GC waited for a thread that "
				    "the log does not name",
				    length.text);

	if (row->thread != FIGURE_NONE)
		text = phrase("%s %s: it %s for %s without yielding%s",
			      describe_culprit(snapshot, row).text, describe_harm(row).text,
			      row->is_open ? "has run" : "ran", length.text,
			      row->stops_world ? ", and GC had to wait for it" : "");
	text = phrase("%s. It began at %s%s.", text.text,
		      describe_moment(snapshot, row->start_ns).text,
		      snapshot->unix_ns_at_zero == FIGURE_NONE ? "" : " UTC");
	/* Only if the stall is most of the span are the span's samples those of the stall. */
	if (instance && ran_for_long(instance) &&
	    row->duration_ns >= instance->functions.cpu_ns / 2)
		text = phrase("%s Top functions: %s.", text.text,
			      describe_functions(snapshot, instance->functions, 2).text);
	if (symptom->alike)
		text = phrase("%s %u more %s similar.", text.text, symptom->alike,
			      symptom->alike == 1 ? "stall was" : "stalls were");
	if (2 * row->cpu_wait_ns > row->duration_ns)
		text = phrase("%s The program also waited %s for a CPU around then, so check first "
			      "for a busy machine or a CPU quota.",
			      text.text, units_duration(row->cpu_wait_ns).text);
	return phrase("%s If it was in a foreign call, import that as `safe`. If it was in a loop "
		      "that does not allocate, build with -fno-omit-yields.",
		      text.text);
}
