/* The sentences for a deadlock and for contention. */
#include "report/text/findings/sentences.h"

#include <inttypes.h>
#include <string.h>

#define LIST_BYTES 300 /* a list stops once it is this long, so that the sentence fits */
#define ITEM_BYTES 120

static struct phrase name_thread(const struct snapshot *snapshot, uint64_t id,
				 struct text_ref label, struct text_ref span)
{
	const struct thread_row thread = {id, .label = label};
	const struct phrase name = describe_thread(snapshot, &thread);

	return span.at ? phrase("%s in `%s`", name.text, snapshot_text(snapshot, span)) : name;
}

/* "`ab` in `request` 7 (GET /ab) on thread 12". */
static struct phrase name_member(const struct snapshot *snapshot, const struct held_row *row)
{
	const struct instance_row *instance = held_instance(snapshot, row);
	const char *span = snapshot_text(snapshot, row->span);
	const char *outermost = snapshot_text(snapshot, row->outermost);
	struct phrase text =
		instance ? describe_instance(snapshot, outermost, instance) : (struct phrase){""};

	if (strcmp(span, outermost) != 0)
		text = phrase("`%s` in %s", span, text.text);
	if (strlen(text.text) > ITEM_BYTES)
		text = phrase("`%.*s`", ITEM_BYTES, span);
	phrase_append(
		&text, " on ",
		name_thread(snapshot, row->thread, row->thread_label, (struct text_ref){0}).text);
	if (row->role == HELD_IN_CYCLE)
		return phrase("%s waits for thread %" PRIu64, text.text, row->holder);
	return phrase("%s (%s)", text.text, describe_reason(row->wait_reason));
}

struct member_list {
	struct phrase names;
	uint64_t count;
};

static struct member_list list_members(const struct snapshot *snapshot,
				       const struct symptom *symptom, enum held_role role)
{
	struct member_list list = {0};
	uint64_t named = 0;

	snapshot_for_each (struct held_row, row, snapshot, SNAPSHOT_HELD) {
		if (row->role != role || !is_in_deadlock(symptom, row))
			continue;
		list.count += 1 + row->left_out;
		if (strlen(list.names.text) < (role == HELD_BEHIND ? LIST_BYTES / 2 : LIST_BYTES)) {
			phrase_append(&list.names, "; ", name_member(snapshot, row).text);
			named++;
		}
	}
	if (named < list.count)
		phrase_append(&list.names, "; ",
			      phrase("and %s more", units_exact(list.count - named).text).text);
	return list;
}

struct phrase describe_deadlock(const struct snapshot *snapshot, const struct symptom *symptom)
{
	const struct member_list cycle = list_members(snapshot, symptom, HELD_IN_CYCLE);
	const struct member_list together = list_members(snapshot, symptom, HELD_TOGETHER);
	const struct member_list behind = list_members(snapshot, symptom, HELD_BEHIND);
	const struct units length = units_duration(symptom->held->wait_ns);
	const uint64_t broken_ns = symptom->held->broken_ns;
	struct phrase text = {""};

	if (cycle.count)
		text = phrase("A cycle of %s %s deadlocked for %s, as each needs a value that the "
			      "next is evaluating: %s.",
			      describe_many(cycle.count, "thread").text,
			      broken_ns ? "was" : "has been", length.text, cycle.names.text);
	if (together.count)
		phrase_append(&text, " ",
			      phrase("%s %s stuck together for %s, probably in a deadlock: %s. The "
				     "log does not show which thread holds what they wait for.",
				     describe_many(together.count, "thread").text,
				     broken_ns ? "were" : "have been", length.text,
				     together.names.text)
				      .text);
	if (broken_ns)
		phrase_append(&text, " ",
			      phrase("It ended at %s%s, with an exception or the program's exit.",
				     describe_moment(snapshot, broken_ns).text,
				     snapshot->unix_ns_at_zero == FIGURE_NONE ? "" : " UTC")
				      .text);
	if (behind.count)
		phrase_append(&text, " ", phrase("Also blocked: %s.", behind.names.text).text);
	return phrase("%s%s", describe_pid(symptom->held->pid).text, text.text);
}

struct phrase describe_contention(const struct snapshot *snapshot, const struct symptom *symptom)
{
	const struct held_row *held = symptom->held;
	const struct wait_row waits = black_hole_waits(snapshot, held);

	return phrase(
		"%s%s blocked `%s` for %s while it evaluated a value that both need (a black hole; "
		"%s, %s in total). Evaluate the value before you share it.",
		describe_pid(held->pid).text,
		name_thread(snapshot, held->holder, held->holder_label, held->holder_span).text,
		snapshot_text(snapshot, held->span), units_duration(held->wait_ns).text,
		describe_many(waits.count, "wait").text, units_duration(waits.total_ns).text);
}
