/* The findings, and the rows of other views that are the evidence for one. */
#include "base/map.h"
#include "cli/top/views/leads.h"
#include "report/text/describe_causes.h"

#define FIELD(name) .field = offsetof(struct finding_row, name)

struct finding_row {
	uint32_t place; /* in the diagnosis, from 1 */
	enum symptom_kind kind;
	uint64_t identity;
	struct phrase text;
};

_Static_assert(sizeof(struct finding_row) <= LINK_ROW_MAX, "a link holds a copy");

/* Its figures and its rank change, but what it blames does not. */
static uint64_t identify_symptom(const struct snapshot *snapshot, const struct symptom *symptom)
{
	const struct text_ref name = symptom->span    ? symptom->span->name
				     : symptom->wait  ? symptom->wait->span
				     : symptom->trend ? symptom->trend->name
				     : symptom->held  ? symptom->held->span
						      : (struct text_ref){0};
	uint64_t hash = hash_mix(symptom->kind + 1);

	hash = hash_mix(hash +
			(symptom->stall ? symptom->stall->start_ns : symptom->advice.remedy));
	if (symptom->wait)
		hash = identity_add(hash, describe_wakers(snapshot, symptom->wait));
	return identity_add(hash, snapshot_text(snapshot, name));
}

static void make_rows(const struct figures *figures, struct buffer *rows)
{
	const struct diagnosis diagnosis = diagnose(figures->snapshot);

	for (size_t i = 0; i < diagnosis.count; i++) {
		const struct symptom *symptom = &diagnosis.symptoms[i];
		const struct finding_row row = {i + 1, symptom->kind,
						identify_symptom(figures->snapshot, symptom),
						describe_symptom(figures->snapshot, symptom)};

		buffer_append(rows, &row, sizeof(row));
	}
}

static void add_instance(const struct figures *figures, struct buffer *rows, const char *role,
			 struct text_ref span, const struct instance_row *instance)
{
	if (instance)
		leads_add(figures, rows, role, link_to_instance(span, instance),
			  instance->duration_ns);
}

static void add_span(const struct figures *figures, struct buffer *rows, struct text_ref name)
{
	leads_add(figures, rows, "all of this span", link_to_span(figures, name), FIGURE_NONE);
}

static void add_held(const struct figures *figures, struct buffer *rows,
		     const struct held_row *held)
{
	leads_add(figures, rows, "blocked thread",
		  link_to_thread(figures, held->pid, held->thread, false), held->wait_ns);
	add_instance(figures, rows, "its span", held->outermost,
		     held_instance(figures->snapshot, held));
}

static void add_held_evidence(const struct figures *figures, struct buffer *rows,
			      const struct symptom *symptom)
{
	if (symptom->kind == SYMPTOM_CONTENTION) {
		add_held(figures, rows, symptom->held);
		leads_add(figures, rows, "it waited for",
			  link_to_thread(figures, symptom->held->pid, symptom->held->holder, false),
			  FIGURE_NONE);
		add_span(figures, rows, symptom->held->span);
		return;
	}
	snapshot_for_each (struct held_row, held, figures->snapshot, SNAPSHOT_HELD) {
		if (is_in_deadlock(symptom, held))
			add_held(figures, rows, held);
	}
}

static void add_span_evidence(const struct figures *figures, struct buffer *rows,
			      const struct symptom *symptom)
{
	const struct span_row *span = symptom->span;
	size_t count;
	const struct instance_row *kept =
		snapshot_range(figures->snapshot, SNAPSHOT_INSTANCES, span->instances, &count);

	add_instance(figures, rows,
		     symptom->kind == SYMPTOM_STUCK ? "the open one" : "the slow one", span->name,
		     symptom->instance);
	leads_add(figures, rows, "all of this span", link_to(&spans_view, span), FIGURE_NONE);
	for (size_t i = 0; symptom->kind == SYMPTOM_ERRORS && i < count; i++) {
		if (kept[i].has_failed)
			add_instance(figures, rows, "one that failed", span->name, &kept[i]);
	}
}

static void add_stall_evidence(const struct figures *figures, struct buffer *rows,
			       const struct stall_row *stall)
{
	const struct instance_row *kept = stall_instance(figures->snapshot, stall);

	if (kept) {
		struct instance_row instance = *kept;

		instance.roles |= stall->is_open ? INSTANCE_OPEN : 0;
		add_instance(figures, rows, "the span that ran", stall->span, &instance);
	}
	leads_add(figures, rows, "the thread that ran",
		  link_to_thread(figures, stall->pid, stall->thread, false), stall->duration_ns);
}

static void make_evidence(const struct figures *figures, struct buffer *rows)
{
	const struct diagnosis diagnosis = diagnose(figures->snapshot);
	const struct finding_row *finding = figures->subject;
	const struct symptom *symptom = &diagnosis.symptoms[finding->place - 1];
	const struct stall_row *stall = symptom->stall;

	if (symptom->span)
		add_span_evidence(figures, rows, symptom);
	if (stall)
		add_stall_evidence(figures, rows, stall);
	if (symptom->wait) {
		leads_add(figures, rows, "the waits", link_to(&waits_view, symptom->wait),
			  symptom->wait->total_ns);
		leads_add_wakers(figures, rows, symptom->wait);
		add_span(figures, rows, symptom->wait->span);
	}
	if (symptom->held)
		add_held_evidence(figures, rows, symptom);
	if (symptom->band)
		leads_add(figures, rows, "the heap band", link_to_trend(figures, symptom->band),
			  FIGURE_NONE);
	if (symptom->group)
		leads_add(figures, rows, "the threads",
			  link_to(&thread_groups_view, symptom->group), FIGURE_NONE);
	if (symptom->trend)
		leads_add(figures, rows, "the trend", link_to_trend(figures, symptom->trend),
			  FIGURE_NONE);
	if (symptom->kind == SYMPTOM_GC || (stall && stall->stops_world))
		leads_add(figures, rows, "GC", link_to_pauses(figures),
			  figures->snapshot->gc.stopped_ns);
}

static const struct view evidence_view = LEADS_VIEW("Evidence", make_evidence);

static struct cell get_kind(UNUSED const struct figures *figures, const void *row)
{
	return (struct cell){
		.text = describe_symptom_kind(((const struct finding_row *)row)->kind)};
}

static struct cell get_text(UNUSED const struct figures *figures, const void *row)
{
	return (struct cell){.text = ((const struct finding_row *)row)->text.text};
}

static uint64_t identify(UNUSED const struct figures *figures, const void *row)
{
	return ((const struct finding_row *)row)->identity;
}

static struct phrase name_row(const struct figures *figures, const void *row)
{
	return phrase("Finding: %s", get_kind(figures, row).text);
}

static void add_facts(const struct figures *figures, const void *row, struct facts *facts)
{
	facts_add(facts, "", get_text(figures, row).text);
}

static const struct column columns[] = {
	{"#", "by kind, and the worst of each kind first", CELL_NUMBER, 1, FIELD(place),
	 .style = STYLE_FAINT, .first_sort = true},
	{"KIND", "the rule that found it", CELL_TEXT, 0, .get = get_kind, .style = STYLE_BAD},
	{"FINDING", "Enter shows its evidence", CELL_TEXT, 0, .get = get_text, .is_sentence = true},
	{0},
};

const struct view findings_view = {
	.title = "Findings",
	.when_empty = "No findings: nothing stands out.",
	.make_rows = make_rows,
	.row_size = sizeof(struct finding_row),
	.columns = columns,
	.identify = identify,
	.name_row = name_row,
	.add_facts = add_facts,
	.has_preview = true,
	.tabs = {&evidence_view},
};
