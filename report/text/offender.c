#include "report/text/offender.h"

#include "base/text.h"
#include "base/units.h"
#include "report/text/describe_causes.h"
#include "report/text/functions.h"

const struct instance_row *offender_instance(const struct snapshot *snapshot)
{
	size_t count;
	const struct instance_row *row =
		snapshot_range(snapshot, SNAPSHOT_INSTANCES, snapshot->offender.instance, &count);

	return count ? row : NULL;
}

struct phrase describe_offence(const struct snapshot *snapshot)
{
	const struct offender *offender = &snapshot->offender;
	const struct instance_row *instance = offender_instance(snapshot);
	struct phrase subject = phrase("a GC pause");
	char name[160];

	if (offender->kind == OFFENDER_LIVE)
		return phrase("the live heap reached %s (limit %s)",
			      units_bytes(offender->value).text, units_bytes(offender->limit).text);
	text_fit(name, sizeof(name), snapshot_text(snapshot, offender->name), 80);
	if (offender->kind == OFFENDER_SPAN)
		subject = phrase("%s", name);
	if (instance)
		phrase_append(&subject, " ", snapshot_text(snapshot, instance->subscript_text));
	return phrase("%s %s %s (limit %s)", subject.text,
		      !offender->is_open              ? "took"
		      : offender->kind == OFFENDER_GC ? "is still running after"
						      : "is still open after",
		      units_duration(offender->value).text, units_duration(offender->limit).text);
}

static struct phrase tell_headline(const struct snapshot *snapshot,
				   const struct instance_row *instance)
{
	const struct offender *offender = &snapshot->offender;
	struct phrase line = phrase("TRIGGER: %s", describe_offence(snapshot).text);

	if (snapshot->unix_ns_at_zero != FIGURE_NONE)
		line = phrase("%s, %s %s UTC", line.text,
			      offender->kind == OFFENDER_LIVE ? "at" : "from",
			      units_utc(snapshot->unix_ns_at_zero + offender->start_ns, 3).text);
	if (!instance || instance->thread == FIGURE_NONE)
		return line;
	return phrase("%s, on %s", line.text, describe_owner(snapshot, instance).text);
}

static struct phrase tell_states(const struct snapshot *snapshot,
				 const struct instance_row *instance)
{
	if (!instance || instance->run_ns == FIGURE_NONE)
		return (struct phrase){0};

	struct phrase line = phrase("Its time: %s", describe_split(instance).text);

	if (!instance->longest_wait_ns)
		return line;
	return phrase("%s; longest wait %s", line.text,
		      describe_longest_wait(snapshot, instance).text);
}

static struct phrase tell_cause(const struct snapshot *snapshot,
				const struct instance_row *instance)
{
	if (!instance || !instance->cause.ns)
		return (struct phrase){0};
	return phrase("It waited %s", describe_cause(snapshot, instance).text);
}

/* Who held up a pause, or the span. */
static struct phrase tell_stall(const struct snapshot *snapshot,
				const struct instance_row *instance)
{
	const struct offender *offender = &snapshot->offender;

	snapshot_for_each (struct stall_row, stall, snapshot, SNAPSHOT_STALLS) {
		if ((instance ? instance->stalled_ns : offender->kind == OFFENDER_GC) &&
		    stall->start_ns < offender->end_ns &&
		    stall->start_ns + stall->duration_ns > offender->start_ns)
			return describe_symptom(snapshot,
						&(struct symptom){SYMPTOM_STALL, .stall = stall});
	}
	return (struct phrase){0};
}

static struct phrase tell_outcome(UNUSED const struct snapshot *snapshot,
				  const struct instance_row *instance)
{
	const struct phrase outcome =
		instance ? describe_outcome(instance, true) : (struct phrase){""};

	return *outcome.text ? phrase("Outcome: %s", outcome.text) : outcome;
}

static struct phrase tell_messages(const struct snapshot *snapshot,
				   const struct instance_row *instance)
{
	const struct phrase messages =
		instance ? describe_messages(snapshot, instance) : (struct phrase){""};

	return *messages.text ? phrase("Messages: %s", messages.text) : messages;
}

static struct phrase tell_inner(const struct snapshot *snapshot,
				const struct instance_row *instance)
{
	struct phrase line = {0};
	size_t count = 0;
	const struct inner_row *inner =
		instance ? snapshot_range(snapshot, SNAPSHOT_INNER, instance->inner, &count) : NULL;

	for (size_t i = 0; i < count; i++)
		line = phrase("%s%s %s", i ? phrase("%s, ", line.text).text : "Inside it: ",
			      snapshot_text(snapshot, inner[i].name),
			      units_duration(inner[i].total_ns).text);
	return line;
}

static struct phrase tell_functions(const struct snapshot *snapshot,
				    const struct instance_row *instance)
{
	if (!instance || !ran_for_long(instance))
		return (struct phrase){0};

	struct phrase line = phrase("It used %s of CPU time (%s)",
				    units_duration(instance->functions.cpu_ns).text,
				    describe_many(instance->functions.samples, "sample").text);

	phrase_append(&line, ", ", describe_hot_code(snapshot, instance).text);
	phrase_append(&line, ". By self time: ",
		      describe_functions(snapshot, instance->functions, 3).text);
	return line;
}

static struct phrase tell_reach(const struct snapshot *snapshot,
				UNUSED const struct instance_row *instance)
{
	if (!snapshot->offender.from_history)
		return (struct phrase){0};
	return phrase("The flight recorder %s, so this snapshot shows the recent history instead. "
		      "Raise EVTAP_FLIGHT to get exact snapshots",
		      snapshot->flight_bytes ? "cannot replay this from its start" : "is off");
}

static struct phrase tell_skipped(const struct snapshot *snapshot,
				  UNUSED const struct instance_row *instance)
{
	if (!snapshot->offender.skipped)
		return (struct phrase){0};
	return phrase("Since this trigger's last snapshot, %s more went over the limit and got no "
		      "snapshot",
		      units_exact(snapshot->offender.skipped).text);
}

bool describe_offender(const struct snapshot *snapshot, size_t *cursor, struct phrase *out)
{
	static struct phrase (*const lines[])(const struct snapshot *,
					      const struct instance_row *) = {
		tell_headline, tell_stall,    tell_states, tell_functions, tell_cause,
		tell_outcome,  tell_messages, tell_inner,  tell_reach,     tell_skipped,
	};

	while (snapshot->offender.kind != OFFENDER_NONE && *cursor < ARRAY_SIZE(lines)) {
		*out = lines[(*cursor)++](snapshot, offender_instance(snapshot));
		if (*out->text)
			return true;
	}
	return false;
}
