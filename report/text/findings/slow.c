#include "report/text/findings/sentences.h"

#include <inttypes.h>

/* The span that holds most of its time, and the parts of its split that count. */
static struct phrase describe_spending(const struct snapshot *snapshot,
				       const struct instance_row *row)
{
	static const char *const states[] = {"running", "runnable", "in GC", "blocked"};
	const uint64_t parts[] = {row->run_ns, row->runnable_ns, row->gc_ns, row->blocked_ns};
	size_t count;
	const struct inner_row *inner =
		snapshot_range(snapshot, SNAPSHOT_INNER, row->inner, &count);
	struct phrase list = {""};

	if (count && inner->total_ns >= row->duration_ns / 4)
		list = phrase("%s in `%s`", units_duration(inner->total_ns).text,
			      snapshot_text(snapshot, inner->name));
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (parts[i] != FIGURE_NONE && parts[i] >= row->duration_ns / 10)
			phrase_append(&list, ", ",
				      phrase("%s %s",
					     units_percent(parts[i], row->duration_ns).text,
					     states[i])
					      .text);
	}
	if (row->longest_wait_ns >= row->duration_ns / 4)
		phrase_append(
			&list, "; ",
			phrase("it waited %s", describe_longest_wait(snapshot, row).text).text);
	return list;
}

struct phrase describe_outlier(const struct snapshot *snapshot, const struct symptom *symptom)
{
	const struct instance_row *row = symptom->instance;
	struct phrase text = phrase("`%s`", snapshot_text(snapshot, symptom->span->name));

	if (row->subscript)
		phrase_append(&text, " ", phrase("%" PRId64, row->subscript).text);
	if (row->messages.count)
		phrase_append(&text, " ",
			      phrase("(%s)", describe_messages(snapshot, row).text).text);
	text = phrase("%s %s %s", text.text,
		      symptom->kind == SYMPTOM_STUCK ? "is still open after" : "took",
		      units_duration(row->duration_ns).text);
	phrase_append(&text, ": ", describe_spending(snapshot, row).text);
	text = phrase("%s. It began at %s%s", text.text,
		      describe_moment(snapshot, row->start_ns).text,
		      snapshot->unix_ns_at_zero == FIGURE_NONE ? "" : " UTC");
	phrase_append(&text, " on ", describe_owner(snapshot, row).text);
	text = phrase("%s; the median is %s.", text.text,
		      units_duration(symptom->span->p50_ns).text);
	if (symptom->alike)
		text = phrase("%s %u more of the slowest stand%s out.", text.text, symptom->alike,
			      symptom->alike == 1 ? "s" : "");
	return text;
}

struct phrase describe_convoy(const struct snapshot *snapshot, const struct symptom *symptom)
{
	const struct wait_row *wait = symptom->wait;

	return phrase("%s waited %s in `%s`, released by %s (%s; %s, %s in all).",
		      describe_many(wait->convoy_threads, "thread").text,
		      units_duration(wait->convoy_ns).text, snapshot_text(snapshot, wait->span),
		      wait->waker_kind == WAKER_NAMED
			      ? phrase("`%s`", describe_wakers(snapshot, wait)).text
			      : "a thread with no label",
		      describe_reason(wait->reason), describe_many(wait->count, "wait").text,
		      units_duration(wait->total_ns).text);
}
