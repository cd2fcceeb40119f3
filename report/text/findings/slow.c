#include "report/text/findings/sentences.h"

#include <string.h>

#include "report/text/functions.h"
#include "snapshot/figure.h"

/* What the socket shows of where a request's time went. */
static struct phrase describe_phase(const struct instance_row *row, bool is_all_we_know)
{
	const struct request_facts *facts = &row->request;
	const bool is_made = facts->flags & REQUEST_MADE;
	const uint64_t began_ns = facts->answering_ns ?: row->duration_ns;

	if (facts->received_ns > row->duration_ns / 2)
		return phrase("the request's body took %s to %s",
			      units_duration(facts->received_ns).text, is_made ? "send" : "arrive");
	if (began_ns < row->duration_ns / 2)
		return phrase("the response began after %s, and took %s to %s",
			      units_duration(began_ns).text,
			      units_duration(row->duration_ns - began_ns).text,
			      is_made ? "arrive" : "send");
	if (!is_all_we_know || row->roles & INSTANCE_OPEN)
		return (struct phrase){""};
	return phrase("%s passed before the response began",
		      units_duration(began_ns - min_u64(began_ns, facts->received_ns)).text);
}

/* The span that holds most of its time, the parts of its split that count, and where waits went. */
static struct phrase describe_spending(const struct snapshot *snapshot,
				       const struct instance_row *row)
{
	const uint64_t least_ns = row->duration_ns / 4;
	const bool has_cause = row->cause.ns && row->cause.ns >= least_ns;
	size_t count;
	const struct inner_row *inner =
		snapshot_range(snapshot, SNAPSHOT_INNER, row->inner, &count);
	/* A Haskell thread counts as running also while the kernel gives its CPU to others. */
	const bool lacked_cpu = !row->native && row->run_ns != FIGURE_NONE &&
				row->functions.cpu_ns < row->run_ns / 2;
	const bool is_all_running = row->run_ns != FIGURE_NONE && !lacked_cpu &&
				    row->run_ns >= row->duration_ns / 10 &&
				    row->run_ns >= row->functions.cpu_ns / 4 * 3;
	struct phrase list = {""}, code = describe_hot_code(snapshot, row);
	enum thread_activity activity = ACTIVITY_RUNNING;
	const char *separator = "; ";

	if (count && inner->total_ns >= least_ns &&
	    !(has_cause && !strcmp(snapshot_text(snapshot, inner->name),
				   snapshot_text(snapshot, row->cause.span))))
		list = phrase("%s in `%s`", units_duration(inner->total_ns).text,
			      snapshot_text(snapshot, inner->name));
	/* Samples also cover foreign calls and child threads, and a thread of unknown state. */
	if (*code.text && !is_all_running)
		code = phrase("%s%s of CPU time, %s", lacked_cpu ? "only " : "",
			      units_duration(row->functions.cpu_ns).text, code.text);
	for_each_figure (figure, &instance_figure_set) {
		const uint64_t ns = figure_get(figure, row);
		const char *words = describe_activity(activity, WAIT_REASON_UNKNOWN);

		if (words && ns != FIGURE_NONE && ns >= row->duration_ns / 10) {
			phrase_append(
				&list, separator,
				phrase("%s %s", units_percent(ns, row->duration_ns).text, words)
					.text);
			separator = ", ";
		}
		if (activity++ == ACTIVITY_RUNNING && is_all_running && *code.text) {
			phrase_append(&list, ", ", code.text);
			separator = "; ";
		}
	}
	if (!is_all_running)
		phrase_append(&list, "; ", code.text);
	if (has_cause)
		phrase_append(&list, "; ",
			      phrase("it waited %s", describe_cause(snapshot, row).text).text);
	else if (row->longest_wait_ns >= least_ns && row->wait_reason != WAIT_REASON_FOREIGN)
		phrase_append(
			&list, "; ",
			phrase("it waited %s", describe_longest_wait(snapshot, row).text).text);
	if (row->request.flags && !(row->request.flags & REQUEST_IS_PROCESS))
		phrase_append(&list, "; ", describe_phase(row, !*list.text).text);
	return list;
}

struct phrase describe_outlier(const struct snapshot *snapshot, const struct symptom *symptom)
{
	const struct instance_row *row = symptom->instance;
	struct phrase text =
		describe_instance(snapshot, snapshot_text(snapshot, symptom->span->name), row);

	text = phrase("%s %s %s", text.text,
		      symptom->kind == SYMPTOM_STUCK ? "is still open after" : "took",
		      units_duration(row->duration_ns).text);
	phrase_append(&text, ": ", describe_spending(snapshot, row).text);
	text = phrase("%s. It began at %s%s", text.text,
		      describe_moment(snapshot, row->start_ns).text,
		      snapshot->unix_ns_at_zero == FIGURE_NONE ? "" : " UTC");
	phrase_append(&text, " on ", describe_owner(snapshot, row).text);
	text = symptom->span->count > 1 ? phrase("%s; the median is %s.", text.text,
						 units_duration(symptom->span->p50_ns).text)
					: phrase("%s.", text.text);
	if (symptom->alike)
		text = phrase("%s %u more %s slow too.", text.text, symptom->alike,
			      symptom->alike == 1 ? "was" : "were");
	return text;
}

struct phrase describe_convoy(const struct snapshot *snapshot, const struct symptom *symptom)
{
	const struct wait_row *wait = symptom->wait;

	return phrase("%s waited %s in `%s` until %s released them (%s; %s, %s in total).",
		      describe_many(wait->convoy_threads, "thread").text,
		      units_duration(wait->convoy_ns).text, snapshot_text(snapshot, wait->span),
		      wait->waker_kind == WAKER_NAMED
			      ? phrase("`%s`", describe_wakers(snapshot, wait)).text
			      : "a thread with no label",
		      describe_reason(wait->reason), describe_many(wait->count, "wait").text,
		      units_duration(wait->total_ns).text);
}
