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
	return phrase("%s %s on capability %u", row->is_open ? "has held up" : "held up",
		      describe_many(row->held_threads, "thread").text, row->cap);
}

struct phrase describe_stall(const struct snapshot *snapshot, const struct symptom *symptom)
{
	const struct stall_row *row = symptom->stall;
	const struct instance_row *instance = stall_instance(snapshot, row);
	const struct units length = units_duration(row->duration_ns);
	struct phrase text = phrase("The whole program stopped for %s: a collection waited for a "
				    "thread that the log does not name",
				    length.text);

	if (row->thread != FIGURE_NONE)
		text = phrase("%s %s: it %s for %s without yielding%s",
			      describe_culprit(snapshot, row).text, describe_harm(row).text,
			      row->is_open ? "has run" : "ran", length.text,
			      row->stops_world ? ", and a collection waited for it" : "");
	text = phrase("%s. It began at %s%s.", text.text,
		      describe_moment(snapshot, row->start_ns).text,
		      snapshot->unix_ns_at_zero == FIGURE_NONE ? "" : " UTC");
	/* Only if the stall is most of the span are the span's samples those of the stall. */
	if (instance && ran_for_long(instance) &&
	    row->duration_ns >= instance->functions.cpu_ns / 2)
		text = phrase("%s It ran %s.", text.text,
			      describe_functions(snapshot, instance->functions, 2).text);
	if (symptom->alike)
		text = phrase("%s %u more of the longest stalls %s like it.", text.text,
			      symptom->alike, symptom->alike == 1 ? "is" : "are");
	if (2 * row->cpu_wait_ns > row->duration_ns)
		text = phrase(
			"%s The program's threads waited %s for a CPU about then, so first rule "
			"out a busy machine or a CPU quota.",
			text.text, units_duration(row->cpu_wait_ns).text);
	return phrase("%s Import a slow foreign call as `safe`, or build a loop that does not "
		      "allocate with -fno-omit-yields.",
		      text.text);
}
