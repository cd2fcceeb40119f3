/* The figures as JSON, one row a line. Keys may be added; those of schema 1 keep their meaning. */
#include "report/report.h"

#include <string.h>

#include "base/units.h"
#include "eventlog/attributes.h"
#include "report/json/writer.h"
#include "report/text/describe_causes.h"
#include "report/text/functions.h"
#include "report/text/thread_groups.h"
#include "report/text/trends.h"

static void put_inner(struct json *json, const void *item)
{
	const struct inner_row *row = item;

	json_begin(json, NULL, "{");
	json_text(json, "name", row->name);
	json_figure(json, "count", row->count);
	json_figure(json, "total_ns", row->total_ns);
	json_end_in_line(json, '}');
}

static void put_message(struct json *json, const void *item)
{
	json_text(json, NULL, *(const struct text_ref *)item);
}

static void put_subscript(struct json *json, const struct instance_row *row)
{
	const char *text = snapshot_text(json->snapshot, row->subscript_text);

	if (row->subscript_form != SUBSCRIPT_ID)
		json_signed(json, "subscript", row->subscript);
	else
		json_literal(json, "subscript",
			     strspn(text, "0123456789") == strlen(text) && *text > '0' ? text
										       : "null");
	json_string_if(json, *text, "subscript_text", text);
}

static void put_cause(struct json *json, const struct instance_row *instance)
{
	static const char *const states[ACTIVITIES] = {NULL, "running", "runnable",
						       "gc", "blocked", "foreign"};
	const struct cause_row *row = &instance->cause;
	const char *span = snapshot_text(json->snapshot, row->span);
	const char *state = row->activity < ACTIVITIES ? states[row->activity] : NULL;

	if (!row->ns) {
		json_literal(json, "waited_for", "null");
		return;
	}
	json_begin(json, "waited_for", "{");
	json_figure(json, "ns", row->ns);
	json_string_if(json, *span, "span", span);
	json_figure(json, "thread", row->thread);
	json_text(json, "thread_label", row->thread_label);
	json_bool(json, "child", row->on_child);
	json_string_if(json, state, "state", state);
	json_string_if(json, row->reason, "wait_reason", describe_reason(row->reason));
	json_string(json, "text", describe_cause(json->snapshot, instance).text);
	json_end_in_line(json, '}');
}

static void put_request(struct json *json, const struct instance_row *row)
{
	const struct request_facts *facts = &row->request;
	const struct phrase trace_id = describe_trace_id(row);

	json_figure_if(json, facts->flags & REQUEST_HAS_STATUS, "status", facts->status);
	json_string_if(json, *trace_id.text, "trace_id", trace_id.text);
	json_bool(json, "failed", row->has_failed);
	if (!facts->flags)
		return;
	json_bool(json, "cut_off", facts->flags & REQUEST_CUT_OFF);
	json_figure_if(json, facts->received_ns, "received_ns", facts->received_ns);
	json_figure_if(json, facts->answering_ns, "response_start_ns", facts->answering_ns);
}

static void put_attributes(struct json *json, const struct instance_row *instance)
{
	size_t count;
	const struct attribute_row *row =
		snapshot_range(json->snapshot, SNAPSHOT_ATTRIBUTES, instance->attributes, &count);

	json_begin(json, "attributes", "{");
	for (; count--; row++) {
		const char *value = snapshot_text(json->snapshot, row->value);

		json_text(json, NULL, row->name);
		json->separator = ": ";
		if (row->is_number && is_numeral(strview_of(value)))
			json_literal(json, NULL, value);
		else
			json_string(json, NULL, value);
	}
	json_end_in_line(json, '}');
	if (instance->attributes_dropped)
		json_figure(json, "attributes_dropped", instance->attributes_dropped);
}

static void put_instance(struct json *json, const char *key, const struct instance_row *row)
{
	const struct snapshot *snapshot = json->snapshot;
	bool dated = snapshot->unix_ns_at_zero != FIGURE_NONE, waited = row->longest_wait_ns;

	json_begin(json, key, "{");
	json_figure(json, "start_ns", row->start_ns);
	json_figure(json, "duration_ns", row->duration_ns);
	put_subscript(json, row);
	json_figure(json, "thread", row->thread);
	json_string_if(json, row->waker != FIGURE_NONE, "woken_by",
		       describe_waker(snapshot, row).text);
	json_string_if(json, dated, "utc",
		       units_utc(snapshot->unix_ns_at_zero + row->start_ns, 6).text);
	json_text(json, "thread_label", row->thread_label);
	if (row->pid)
		json_figure(json, "pid", row->pid);
	json_figures(json, &instance_figure_set, row);
	json_figure_if(json, waited, "longest_wait_ns", row->longest_wait_ns);
	json_string_if(json, waited, "wait_reason", describe_reason(row->wait_reason));
	put_cause(json, row);
	put_request(json, row);
	put_attributes(json, row);
	json_figure(json, "stalled_ns", row->stalled_ns);
	json_range(json, "inner", SNAPSHOT_INNER, row->inner, put_inner);
	json_range(json, "messages", SNAPSHOT_MESSAGES, row->messages, put_message);
	functions_put_json(json, row->functions);
	json_end_in_line(json, '}');
}

static void put_instance_or_null(struct json *json, const struct instance_row *row)
{
	if (row)
		put_instance(json, "instance", row);
	else
		json_literal(json, "instance", "null");
}

static void put_instances(struct json *json, const struct span_row *span)
{
	size_t count;
	const struct instance_row *rows =
		snapshot_range(json->snapshot, SNAPSHOT_INSTANCES, span->instances, &count);

	json_begin(json, "slowest", "[");
	for (size_t i = 0, written = 0; i < count; i++) {
		if (!(rows[i].roles & INSTANCE_SLOWEST))
			continue;
		json->separator = written++ ? ",\n    " : "\n    ";
		put_instance(json, NULL, &rows[i]);
	}
	json_end_in_line(json, ']');
	if (count && rows[count - 1].roles & INSTANCE_OPEN)
		put_instance(json, "oldest_open", &rows[count - 1]);
	else
		json_literal(json, "oldest_open", "null");
}

static void put_wait(struct json *json, const void *item)
{
	const struct wait_row *row = item;
	const struct snapshot *snapshot = json->snapshot;

	json_string_if(json, row->in_span, "span", snapshot_text(snapshot, row->span));
	json_string_if(json, row->in_span, "outermost", snapshot_text(snapshot, row->outermost));
	json_string(json, "reason", describe_reason(row->reason));
	json_string_if(json, row->waker_kind > WAKER_NOT_YET, "woken_by",
		       describe_wakers(snapshot, row));
	json_bool(json, "ongoing", row->waker_kind == WAKER_NOT_YET);
	json_figures(json, &wait_figure_set, row);
	json_figure_if(json, row->convoy_threads, "convoy_threads", row->convoy_threads);
	json_figure_if(json, row->convoy_threads, "convoy_ns", row->convoy_ns);
}

static void put_stall(struct json *json, const void *item)
{
	const struct stall_row *row = item;
	const struct instance_row *instance = stall_instance(json->snapshot, row);
	const char *span = snapshot_text(json->snapshot, row->span);

	json_figure(json, "start_ns", row->start_ns);
	json_figure(json, "duration_ns", row->duration_ns);
	json_bool(json, "ongoing", row->is_open);
	json_bool(json, "stops_world", row->stops_world);
	json_figure_if(json, !row->stops_world, "held_threads", row->held_threads);
	json_figure_if(json, row->cpu_wait_ns, "cpu_wait_ns", row->cpu_wait_ns);
	json_figure_if(json, row->thread != FIGURE_NONE, "capability", row->cap);
	json_figure(json, "thread", row->thread);
	json_text(json, "thread_label", row->thread_label);
	if (row->pid)
		json_figure(json, "pid", row->pid);
	json_string_if(json, *span, "span", span);
	json_string_if(json, *span, "outermost", snapshot_text(json->snapshot, row->outermost));
	put_instance_or_null(json, instance);
}

static void put_span(struct json *json, const void *item)
{
	const struct span_row *row = item;

	json_text(json, "name", row->name);
	json_text(json, "category", row->category);
	json_figures(json, &span_figure_set, row);
	json_string_if(json, row->last_error.at, "last_error",
		       snapshot_text(json->snapshot, row->last_error));
	json_text(json, "file", row->file);
	json_figure_if(json, row->line, "line", row->line);
	json_figure(json, "folded", row->folded);
	functions_put_json(json, row->functions);
	put_instances(json, row);
}

static void put_thread(struct json *json, const void *item)
{
	const struct thread_row *row = item;
	const char *state = describe_thread_state(row->state);
	bool one = !row->folded;

	json_figure_if(json, one, "id", row->id);
	if (row->pid)
		json_figure(json, "pid", row->pid);
	json_text(json, "label", row->label);
	json_figures(json, &thread_figure_set, row);
	json_bool(json, "native", row->native);
	json_string_if(json, one && state, "state", state ? state : "");
	json_figure_if(json, one, "start_ns", row->born_ns);
	json_figure_if(json, one, "end_ns", row->finished_ns);
	json_figure(json, "folded", row->folded);
}

static void put_cap(struct json *json, const void *item)
{
	struct cap_row row = *(const struct cap_row *)item;

	if (!knows_allocation(json->snapshot))
		row.allocated_bytes = FIGURE_NONE;
	json_figure(json, "number", row.number);
	if (row.pid)
		json_figure(json, "pid", row.pid);
	json_figures(json, &cap_figure_set, &row);
}

static void put_counter(struct json *json, const void *item)
{
	const struct counter_row *row = item;

	json_text(json, "name", row->name);
	json_figures(json, &counter_figure_set, row);
	json_literal(json, "last", units_plain_decimal(row->last, row->places).text);
	json_literal(json, "min", units_plain_decimal(row->min, row->places).text);
	json_literal(json, "max", units_plain_decimal(row->max, row->places).text);
}

static void put_mark(struct json *json, const void *item)
{
	const struct mark_row *row = item;

	json_text(json, "name", row->name);
	json_figures(json, &mark_figure_set, row);
}

/* Opens the set's object, and leaves it open. */
static void begin_run_set(struct json *json, enum run_set set, const struct snapshot *head)
{
	json_begin(json, strrchr(run_figure_sets[set].path, '.') + 1, "{");
	json_figures(json, &run_figure_sets[set], head);
}

static void put_run_set(struct json *json, enum run_set set, const struct snapshot *head)
{
	begin_run_set(json, set, head);
	json_end(json, '}');
}

static void put_gc(struct json *json)
{
	struct snapshot head = *json->snapshot;
	struct gc_figures *gc = &head.gc;

	if (!gc->nonmoving_syncs.count)
		gc->nonmoving_syncs.max_ns = FIGURE_NONE;
	if (!gc->nonmoving_cycles.count)
		gc->nonmoving_cycles.max_ns = FIGURE_NONE;
	begin_run_set(json, RUN_SET_GC, &head);
	put_run_set(json, RUN_SET_SYNCS, &head);
	put_run_set(json, RUN_SET_CYCLES, &head);
	json_begin(json, "generations", "[");
	for (size_t i = 0; head.flags & SNAPSHOT_HAS_GC && i < SNAPSHOT_GENERATIONS; i++) {
		if (!gc->generations[i].count)
			continue;
		json_begin(json, NULL, "{");
		json_figure(json, "generation", i);
		json_figures(json, &generation_figure_set, &gc->generations[i]);
		json_end_in_line(json, '}');
	}
	json_end(json, ']');
	json_end(json, '}');
}

void report_json_heading(struct json *json)
{
	const struct snapshot *snapshot = json->snapshot;

	json_figure(json, "schema", 1);
	json_text(json, "program", snapshot->program);
	json_figure_if(json, snapshot->pid, "pid", snapshot->pid);
	json_text(json, "command", snapshot->command);
	json_text(json, "rts", snapshot->rts);
	json_text(json, "window", snapshot->subject);
	json->separator = ",\n ";
	json_figure(json, "start_ns", snapshot->start_ns);
	json_figure(json, "end_ns", snapshot->end_ns);
	json_figure(json, "unix_ns_at_zero", snapshot->unix_ns_at_zero);
	json->separator = ",\n ";
	json_figures(json, &run_figure_sets[RUN_SET_HEAD], snapshot);
	json_bool(json, "cut", snapshot->flags & SNAPSHOT_CUT);
	json_bool(json, "complete", snapshot_is_complete(snapshot));
	json->separator = ",\n ";
	json_bool(json, "paused", snapshot->flags & SNAPSHOT_PAUSED);
	json_figures(json, &run_figure_sets[RUN_SET_PERIOD], snapshot);
	json_figure_if(json, snapshot->flight_bytes, "flight_bytes", snapshot->flight_bytes);
	json_figure_if(json, snapshot->flight_bytes, "flight_ns", snapshot->flight_ns);
	json_figure(json, "offenders_skipped", snapshot->offenders_skipped);
	json->separator = ",\n ";
	json_begin(json, "notices", "[");
	snapshot_for_each (struct notice_row, notice, snapshot, SNAPSHOT_NOTICES)
		json_text(json, NULL, notice->text);
	json_end(json, ']');
}

static void put_held(struct json *json, const struct held_row *row)
{
	const struct snapshot *snapshot = json->snapshot;

	json_figure(json, "thread", row->thread);
	json_text(json, "thread_label", row->thread_label);
	if (row->pid)
		json_figure(json, "pid", row->pid);
	json_string_if(json, row->span.at, "span", snapshot_text(snapshot, row->span));
	json_string(json, "reason", describe_reason(row->wait_reason));
	json_figure(json, "wait_ns", row->wait_ns);
	json_figure(json, "holder", row->holder);
	json_text(json, "holder_label", row->holder_label);
	json_string_if(json, row->holder_span.at, "holder_span",
		       snapshot_text(snapshot, row->holder_span));
}

static void put_deadlock(struct json *json, const struct symptom *symptom)
{
	static const char *const roles[] = {"cycle", "together", "behind"};
	const struct snapshot *snapshot = json->snapshot;
	uint64_t count = 0;
	bool has_cycle = false;

	json_begin(json, "threads", "[");
	snapshot_for_each (struct held_row, row, snapshot, SNAPSHOT_HELD) {
		const struct instance_row *instance = held_instance(snapshot, row);

		if (!is_in_deadlock(symptom, row))
			continue;
		json->separator = count ? ",\n    " : "\n    ";
		count += 1 + row->left_out;
		has_cycle |= row->role == HELD_IN_CYCLE;
		json_begin(json, NULL, "{");
		json_string(json, "role", roles[row->role % ARRAY_SIZE(roles)]);
		put_held(json, row);
		json_string_if(json, instance, "outermost",
			       snapshot_text(snapshot, row->outermost));
		put_instance_or_null(json, instance);
		json_end_in_line(json, '}');
	}
	json_end_in_line(json, ']');
	json_figure(json, "count", count);
	json_bool(json, "cycle", has_cycle);
	json_figure_if(json, symptom->held->broken_ns, "broken_ns", symptom->held->broken_ns);
	put_instance_or_null(json, held_instance(snapshot, symptom->held));
}

static void put_findings(struct json *json, const struct snapshot *snapshot)
{
	struct diagnosis diagnosis = diagnose(snapshot);

	json_begin(json, "findings", "[");
	for (size_t i = 0; i < diagnosis.count; i++) {
		const struct symptom *symptom = &diagnosis.symptoms[i];

		json->separator = i ? ",\n  " : "\n  ";
		json_begin(json, NULL, "{");
		json_string(json, "kind", describe_symptom_kind(symptom->kind));
		json_string(json, "text", describe_symptom(snapshot, symptom).text);
		if (symptom->kind == SYMPTOM_GC)
			json_string(json, "flag", describe_gc_flag(symptom->advice).text);
		if (symptom->kind == SYMPTOM_ERRORS)
			json_text(json, "span", symptom->span->name);
		if (symptom->stall)
			put_stall(json, symptom->stall);
		if (symptom->wait)
			put_wait(json, symptom->wait);
		if (symptom->kind == SYMPTOM_DEADLOCK)
			put_deadlock(json, symptom);
		if (symptom->kind == SYMPTOM_CONTENTION)
			put_held(json, symptom->held);
		if (symptom->trend)
			json_string_if(json, symptom->band, "band",
				       symptom->band ? snapshot_text(snapshot, symptom->band->name)
						     : "");
		if (symptom->group) {
			json_begin(json, "group", "{");
			thread_group_put_json(json, symptom->group);
			json_end_in_line(json, '}');
		} else if (symptom->trend) {
			json_literal(json, "group", "null");
		}
		if (symptom->instance) {
			json_text(json, "span", symptom->span->name);
			put_instance(json, "instance", symptom->instance);
		}
		json_end(json, '}');
	}
	json_end(json, ']');
}

void report_json_open(FILE *out, const struct snapshot *snapshot, size_t row_limit)
{
	struct json json = {out, snapshot, "", row_limit};

	flockfile(out);
	json_begin(&json, NULL, "{");
	report_json_heading(&json);
	put_findings(&json, snapshot);
	json_rows(&json, "spans", SNAPSHOT_SPANS, put_span);
	functions_put_json(&json, snapshot->functions);
	json.separator = ",\n ";
	json_rows(&json, "waits", SNAPSHOT_WAITS, put_wait);
	json_rows(&json, "stalls", SNAPSHOT_STALLS, put_stall);
	json_rows(&json, "threads", SNAPSHOT_THREADS, put_thread);
	thread_groups_put_json(&json);
	json_rows(&json, "capabilities", SNAPSHOT_CAPS, put_cap);
	json_rows(&json, "counters", SNAPSHOT_COUNTERS, put_counter);
	json_rows(&json, "marks", SNAPSHOT_MARKS, put_mark);
	put_gc(&json);
	put_run_set(&json, RUN_SET_HEAP, snapshot);
	trends_put_json(&json);
	put_run_set(&json, RUN_SET_SPARKS, snapshot);
	funlockfile(out);
}

int report_json(FILE *out, const struct snapshot *snapshot)
{
	report_json_open(out, snapshot, 0);
	fputs("}\n", out);
	return 0;
}
