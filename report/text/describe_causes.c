#include "report/text/describe_causes.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"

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
	if (row->pid)
		phrase_append(&owner, " of ", phrase("pid %u", row->pid).text);
	return owner;
}

struct phrase describe_messages(const struct snapshot *snapshot, const struct instance_row *row)
{
	size_t count;
	const struct text_ref *messages =
		snapshot_range(snapshot, SNAPSHOT_MESSAGES, row->messages, &count);
	struct phrase list = {""};

	for (size_t i = 0; i < count; i++)
		phrase_append(&list, " | ", snapshot_text(snapshot, messages[i]));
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
	bool ongoing = (row->roles & INSTANCE_OPEN) && row->waker == FIGURE_NONE;

	if (!row->longest_wait_ns)
		return (struct phrase){""};
	if (row->native && row->waker == FIGURE_NONE)
		return phrase("%s (%s)", units_duration(row->longest_wait_ns).text,
			      describe_reason(row->wait_reason));
	return phrase("%s (%s)%s%s", units_duration(row->longest_wait_ns).text,
		      describe_reason(row->wait_reason), ongoing ? "" : ", released by ",
		      ongoing ? "" : describe_waker(snapshot, row).text);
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
