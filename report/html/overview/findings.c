/* Where the evidence for each finding is, in the order of the findings in the totals. */
#include "snapshot/findings.h"

#include <stdlib.h>

#include "report/html/part.h"
#include "snapshot/hot_code.h"

/* A stretch of one thread's time. */
struct place {
	uint64_t start_ns, length_ns;
	uint64_t thread; /* or FIGURE_NONE */
	bool native;
};

/* Of one row of waits. Each place is the longest wait of a convoy, on the thread at its head. */
struct convoys {
	uint64_t key;
	struct place latest, longest;
};

struct findings {
	struct part_input input;
	struct map convoys;     /* by the waits' key */
	struct buffer failures; /* by label: the place of the last span that failed */
	bool failed;
};

static void on_wait_counted(void *context, uint64_t now_ns, const struct wait_view *wait)
{
	struct findings *findings = context;
	const struct place place = {wait->start_ns, now_ns - wait->start_ns, wait->waker,
				    wait->native};

	if (!wait->convoy_threads)
		return;

	struct convoys *row = map_get(&findings->convoys, wait->key);

	if (!row && (!(row = calloc(1, sizeof(*row))) ||
		     !map_put(&findings->convoys, row->key = wait->key, row))) {
		free(row);
		findings->failed = true;
		return;
	}
	if (wait->convoy_threads == 1 || place.length_ns > row->latest.length_ns)
		row->latest = place;
	if (wait->convoy_threads > 1 && row->latest.length_ns > row->longest.length_ns &&
	    now_ns >= findings->input.opts->from_ns)
		row->longest = row->latest;
}

static void on_span_ended(void *context, uint64_t now_ns, const struct span_view *span,
			  enum span_end end)
{
	struct findings *findings = context;
	const size_t index = span->label->index;

	if (unlikely(span->has_failed) && end == SPAN_END_STOPPED &&
	    buffer_extend_to(&findings->failures, (index + 1) * sizeof(struct place)))
		BUFFER_ITEMS(&findings->failures, struct place)
	[index] = (struct place){span->start_ns, now_ns - span->start_ns,
				 span->thread.is_unknown ? FIGURE_NONE : span->thread.id,
				 span->thread.native};
}

static bool is_text(const struct snapshot *snapshot, struct text_ref text, struct strview other)
{
	return strview_equals(strview_of(snapshot_text(snapshot, text)), other);
}

static struct place find_convoy(const struct findings *findings, const struct snapshot *snapshot,
				const struct wait_row *wait)
{
	const struct convoys *row;

	for (size_t at = 0; (row = map_next(&findings->convoys, &at));) {
		const struct delta_subject subject =
			analyzer_describe_key(findings->input.analyzer, DELTA_WAIT, row->key);

		if (row->longest.length_ns / NS_PER_US == wait->convoy_ns / NS_PER_US &&
		    subject.wait.reason == wait->reason &&
		    is_text(snapshot, wait->span, subject.name) &&
		    is_text(snapshot, wait->outermost, subject.outermost) &&
		    is_text(snapshot, wait->waker, subject.waker))
			return row->longest;
	}
	return (struct place){0};
}

static struct place find_failure(const struct findings *findings, const struct snapshot *snapshot,
				 const struct span_row *span)
{
	for (size_t i = 0; i < BUFFER_COUNT(&findings->failures, struct place); i++) {
		const struct name *label = analyzer_label(findings->input.analyzer, i);

		if (is_text(snapshot, span->name, label->text) &&
		    is_text(snapshot, span->category, label->category))
			return BUFFER_ITEMS(&findings->failures, struct place)[i];
	}
	return (struct place){0};
}

static struct place find_place(const struct findings *findings, const struct snapshot *snapshot,
			       const struct symptom *symptom)
{
	const struct instance_row *instance = symptom->instance;
	const struct stall_row *stall = symptom->stall;
	const struct held_row *held = symptom->held;

	if (instance)
		return (struct place){instance->start_ns, instance->duration_ns, instance->thread,
				      instance->native};
	if (stall)
		return (struct place){stall->start_ns, stall->duration_ns, stall->thread};
	if (held)
		return (struct place){held->start_ns, held->wait_ns,
				      symptom->kind == SYMPTOM_CONTENTION ? held->holder
									  : held->thread};
	if (symptom->kind == SYMPTOM_CONVOY)
		return find_convoy(findings, snapshot, symptom->wait);
	if (symptom->kind == SYMPTOM_ERRORS)
		return find_failure(findings, snapshot, symptom->span);
	return (struct place){0};
}

static void put_place(struct json *json, struct place place)
{
	if (!place.start_ns && !place.length_ns)
		return;
	json_begin(json, "place", "{");
	json_figure(json, "start_ns", place.start_ns);
	json_figure(json, "duration_ns", place.length_ns);
	json_figure(json, "thread", place.thread);
	json_bool(json, "native", place.native);
	json_end_in_line(json, '}');
}

static void put_evidence(struct json *json, const struct findings *findings,
			 const struct symptom *symptom)
{
	const struct snapshot *snapshot = json->snapshot;
	const struct instance_row *instance =
		symptom->stall ? stall_instance(snapshot, symptom->stall) : symptom->instance;
	const struct function_row *hot =
		instance ? find_hot_code(snapshot, instance).function : NULL;

	json_begin(json, NULL, "{");
	put_place(json, find_place(findings, snapshot, symptom));
	if (symptom->span)
		json_strview(json, "category",
			     strview_of(snapshot_text(snapshot, symptom->span->category)));
	if (hot)
		json_strview(json, "hot", strview_of(snapshot_text(snapshot, hot->name)));
	if (symptom->band)
		json_figure(json, "bandNumber", symptom->band->band);
	if (symptom->trend)
		json_figure(json, "trend",
			    symptom->trend - (const struct trend_row *)snapshot_rows(
						     snapshot, SNAPSHOT_TRENDS));
	json_end(json, '}');
}

static int findings_write(void *state, struct json *json)
{
	const struct findings *findings = state;
	const struct diagnosis diagnosis = diagnose(json->snapshot);

	json_begin(json, "evidence", "[");
	for (size_t i = 0; i < diagnosis.count; i++)
		put_evidence(json, findings, &diagnosis.symptoms[i]);
	json_end(json, ']');
	return findings->failed || findings->failures.failed ? -ENOMEM : 0;
}

static void findings_finish(void *state)
{
	struct findings *findings = state;
	struct convoys *row;

	for (size_t at = 0; (row = map_next(&findings->convoys, &at));)
		free(row);
	map_finish(&findings->convoys);
	buffer_finish(&findings->failures);
}

const struct page_part findings_part = {
	.name = "findings",
	.state_size = sizeof(struct findings),
	.finish = findings_finish,
	.observer = {.span_ended = on_span_ended, .wait_counted = on_wait_counted},
	.write = findings_write,
};
