#include "report/text/describe_causes.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "snapshot/figure.h"

#define VALUE_BYTES_SHOWN 80

struct units describe_moment(const struct snapshot *snapshot, uint64_t time_ns)
{
	if (snapshot->unix_ns_at_zero == FIGURE_NONE)
		return units_format("%.3fs", (double)time_ns / NS_PER_S);
	return units_format("%.12s", units_utc(snapshot->unix_ns_at_zero + time_ns, 3).text +
					     strlen("2027-01-31 "));
}

struct phrase describe_owner(const struct snapshot *snapshot, const struct instance_row *row)
{
	const struct thread_row thread = {row->thread, .native = row->native,
					  .label = row->thread_label};
	struct phrase owner = {""};

	if (row->thread != FIGURE_NONE)
		owner = describe_thread(snapshot, &thread);
	if (row->pid && !(row->native && row->thread == row->pid))
		phrase_append(&owner, " of ", phrase("pid %u", row->pid).text);
	return owner;
}

struct phrase describe_plain_messages(const struct snapshot *snapshot,
				      const struct instance_row *row)
{
	size_t count;
	const struct text_ref *messages =
		snapshot_range(snapshot, SNAPSHOT_MESSAGES, row->messages, &count);
	struct phrase list = {""};

	for (size_t i = 0; i < count; i++)
		phrase_append(&list, " | ", snapshot_text(snapshot, messages[i]));
	return list;
}

struct phrase describe_attributes(const struct snapshot *snapshot, const struct instance_row *row)
{
	struct phrase list = {""};
	size_t count;

	for (const struct attribute_row *next =
		     snapshot_range(snapshot, SNAPSHOT_ATTRIBUTES, row->attributes, &count);
	     count--; next++) {
		const char *value = snapshot_text(snapshot, next->value);
		const size_t size = text_cut(value, strlen(value), VALUE_BYTES_SHOWN);

		phrase_append(&list, ", ",
			      phrase("%s=%.*s%s", snapshot_text(snapshot, next->name), (int)size,
				     value, value[size] ? "..." : "")
				      .text);
	}
	return list;
}

struct phrase describe_messages(const struct snapshot *snapshot, const struct instance_row *row)
{
	struct phrase list = describe_plain_messages(snapshot, row);

	phrase_append(&list, ", ", describe_attributes(snapshot, row).text);
	return list;
}

struct phrase describe_inner(const struct snapshot *snapshot, const struct instance_row *row)
{
	size_t count;
	const struct inner_row *inner =
		snapshot_range(snapshot, SNAPSHOT_INNER, row->inner, &count);
	struct phrase list = {""};

	for (size_t i = 0; i < count; i++) {
		phrase_append(&list, ", ",
			      phrase("%s %s", snapshot_text(snapshot, inner[i].name),
				     units_duration(inner[i].total_ns).text)
				      .text);
		if (inner[i].count > 1)
			phrase_append(&list, " ",
				      phrase("(x%s)", units_exact(inner[i].count).text).text);
	}
	phrase_append(&list, ", ", row->more_inner ? "and others" : "");
	return list;
}

struct phrase describe_longest_wait(const struct snapshot *snapshot, const struct instance_row *row)
{
	if (!row->longest_wait_ns)
		return (struct phrase){""};
	if (row->wait_reason == WAIT_REASON_UNKNOWN && row->waker == FIGURE_NONE)
		return phrase("%s (the log does not say for what)",
			      units_duration(row->longest_wait_ns).text);
	return phrase("%s (%s)%s%s", units_duration(row->longest_wait_ns).text,
		      describe_reason(row->wait_reason), has_waker(row) ? ", released by " : "",
		      has_waker(row) ? describe_waker(snapshot, row).text : "");
}

const char *describe_activity(enum thread_activity activity, enum wait_reason reason)
{
	static const char *const activities[ACTIVITIES] = {
		[ACTIVITY_RUNNING] = "running",
		[ACTIVITY_RUNNABLE] = "runnable",
		[ACTIVITY_GC] = "in GC",
		[ACTIVITY_BLOCKED] = "blocked",
		[ACTIVITY_FOREIGN] = "in a foreign call",
	};
	static const char *const waits[WAIT_REASONS] = {
		[WAIT_REASON_MVAR] = "waiting for an MVar",
		[WAIT_REASON_STM] = "waiting in STM",
		[WAIT_REASON_BLACK_HOLE] = "waiting for a black hole",
		[WAIT_REASON_IO] = "waiting for I/O",
		[WAIT_REASON_TIMER] = "waiting for a timer",
		[WAIT_REASON_THROW_TO] = "waiting in throwTo",
	};

	if (activity == ACTIVITY_BLOCKED && reason < WAIT_REASONS && waits[reason])
		return waits[reason];
	return activity < ACTIVITIES ? activities[activity] : NULL;
}

struct phrase describe_cause(const struct snapshot *snapshot, const struct instance_row *row)
{
	const struct cause_row *cause = &row->cause;
	const char *span = snapshot_text(snapshot, cause->span);
	const char *label = snapshot_text(snapshot, cause->thread_label);
	struct phrase text = phrase("%s", units_duration(cause->ns).text);

	if (!cause->ns)
		return (struct phrase){""};
	if (*span)
		text = phrase("%s in `%s`,", text.text, span);
	if (cause->on_child)
		text = phrase(*label ? "%s on the child thread `%s`" : "%s on a child thread%s",
			      text.text, label);
	else
		text = *label ? phrase("%s on `%s`", text.text, label)
			      : phrase("%s on thread %u", text.text, cause->thread);
	phrase_append(&text, ", ", describe_activity(cause->activity, cause->reason) ?: "");
	if (cause->reason >= WAIT_REASON_CALL)
		phrase_append(&text, " in ", describe_reason(cause->reason));
	return text;
}

struct phrase describe_split(const struct instance_row *row)
{
	struct phrase list = {""};

	for_each_figure_in (figure, &instance_figure_set, FOR_TEXT) {
		const uint64_t ns = figure_get(figure, row);

		if (ns && ns != FIGURE_NONE)
			phrase_append(
				&list, ", ",
				phrase("%s %s", units_duration(ns).text, figure->in[FOR_TEXT].name)
					.text);
	}
	return list;
}

struct phrase describe_trace_id(const struct instance_row *row)
{
	const uint64_t *id = row->request.trace_id;

	return id[0] | id[1] ? phrase("%016" PRIx64 "%016" PRIx64, id[0], id[1])
			     : (struct phrase){""};
}

struct phrase describe_outcome(const struct instance_row *row, bool if_it_went_well)
{
	const unsigned flags = row->request.flags;
	struct phrase list = {""};

	if (flags & REQUEST_HAS_STATUS && (if_it_went_well || flags & REQUEST_FAILED))
		list = phrase("status %u", row->request.status);
	else if ((flags & (REQUEST_FAILED | REQUEST_CUT_OFF)) == REQUEST_FAILED)
		list = phrase("failed");
	phrase_append(&list, ", ", flags & REQUEST_CUT_OFF ? "connection closed early" : "");
	if (*describe_trace_id(row).text)
		phrase_append(&list, ", ", phrase("trace %s", describe_trace_id(row).text).text);
	return list;
}

struct phrase describe_instance(const struct snapshot *snapshot, const char *name,
				const struct instance_row *row)
{
	struct phrase text = phrase("`%s`", name), notes = describe_messages(snapshot, row);

	phrase_append(&text, " ", snapshot_text(snapshot, row->subscript_text));
	phrase_append(&notes, ", ", describe_outcome(row, false).text);
	return *notes.text ? phrase("%s (%s)", text.text, notes.text) : text;
}

struct phrase describe_wait_place(const struct snapshot *snapshot, const struct wait_row *wait)
{
	const char *span = snapshot_text(snapshot, wait->span);
	const char *outermost = snapshot_text(snapshot, wait->outermost);

	if (!wait->in_span)
		return phrase(wait->waker_kind == WAKER_FOLDED ? "(others)" : "(no span)");
	return strcmp(span, outermost) != 0 ? phrase("%s > %s", outermost, span)
					    : phrase("%s", span);
}
