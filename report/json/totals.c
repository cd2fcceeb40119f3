/* The figures as JSON, one row a line. Keys may be added; those of schema 1 keep their meaning. */
#include "report/report.h"

#include "base/units.h"
#include "report/json/writer.h"
#include "report/text/describe_causes.h"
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

static void put_instance(struct json *json, const char *key, const struct instance_row *row)
{
	const struct snapshot *snapshot = json->snapshot;
	bool dated = snapshot->unix_ns_at_zero != FIGURE_NONE, waited = row->longest_wait_ns;

	json_begin(json, key, "{");
	json_figure(json, "start_ns", row->start_ns);
	json_figure(json, "duration_ns", row->duration_ns);
	json_signed(json, "subscript", row->subscript);
	json_figure(json, "thread", row->thread);
	json_string_if(json, row->waker != FIGURE_NONE, "woken_by",
		       describe_waker(snapshot, row).text);
	json_string_if(json, dated, "utc",
		       units_utc(snapshot->unix_ns_at_zero + row->start_ns, 6).text);
	json_text(json, "thread_label", row->thread_label);
	if (row->pid)
		json_figure(json, "pid", row->pid);
	json_figure(json, "run_ns", row->run_ns);
	json_figure(json, "runnable_ns", row->runnable_ns);
	json_figure(json, "gc_ns", row->gc_ns);
	json_figure(json, "blocked_ns", row->blocked_ns);
	json_figure_if(json, waited, "longest_wait_ns", row->longest_wait_ns);
	json_string_if(json, waited, "wait_reason", describe_reason(row->wait_reason));
	json_range(json, "inner", SNAPSHOT_INNER, row->inner, put_inner);
	json_range(json, "messages", SNAPSHOT_MESSAGES, row->messages, put_message);
	json_end_in_line(json, '}');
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
	json_figure(json, "count", row->count);
	json_figure(json, "total_ns", row->total_ns);
	json_figure(json, "max_ns", row->max_ns);
	json_figure_if(json, row->convoy_threads, "convoy_threads", row->convoy_threads);
	json_figure_if(json, row->convoy_threads, "convoy_ns", row->convoy_ns);
}

static void put_span(struct json *json, const void *item)
{
	const struct span_row *row = item;

	json_text(json, "name", row->name);
	json_text(json, "category", row->category);
	json_figure(json, "count", row->count);
	json_figure(json, "total_ns", row->total_ns);
	json_figure(json, "self_ns", row->self_ns);
	json_figure(json, "active_ns", row->active_ns);
	json_figure(json, "run_ns", row->run_ns);
	json_figure(json, "runnable_ns", row->runnable_ns);
	json_figure(json, "gc_ns", row->gc_ns);
	json_figure(json, "blocked_ns", row->blocked_ns);
	json_figure(json, "p50_ns", row->durations.p50_ns);
	json_figure(json, "p99_ns", row->durations.p99_ns);
	json_figure(json, "p999_ns", row->durations.p999_ns);
	json_figure(json, "max_ns", row->durations.max_ns);
	json_figure(json, "cache_hits", row->cache_hits);
	json_figure(json, "open", row->open);
	json_figure(json, "abandoned", row->abandoned);
	json_figure(json, "unmatched_stops", row->unmatched_stops);
	json_text(json, "file", row->file);
	json_figure_if(json, row->line, "line", row->line);
	json_figure(json, "folded", row->folded);
	put_instances(json, row);
}

static void put_thread(struct json *json, const void *item)
{
	const struct thread_row *row = item;
	static const char *const states[] = {
		[THREAD_RUNNING] = "\"running\"",   [THREAD_RUNNABLE] = "\"runnable\"",
		[THREAD_BLOCKED] = "\"blocked\"",   [THREAD_FOREIGN] = "\"foreign\"",
		[THREAD_FINISHED] = "\"finished\"",
	};
	bool one = !row->folded;

	json_figure_if(json, one, "id", row->id);
	if (row->pid)
		json_figure(json, "pid", row->pid);
	json_text(json, "label", row->label);
	json_figure(json, "run_ns", row->run_ns);
	json_figure(json, "span_ns", row->span_ns);
	json_bool(json, "native", row->native);
	json_literal(json, "state",
		     one && row->state < ARRAY_SIZE(states) ? states[row->state] : "null");
	json_figure_if(json, one, "start_ns", row->born_ns);
	json_figure_if(json, one, "end_ns", row->finished_ns);
	json_figure(json, "folded", row->folded);
}

static void put_cap(struct json *json, const void *item)
{
	const struct cap_row *row = item;
	bool has_gc = json->snapshot->flags & SNAPSHOT_HAS_GC;

	json_figure(json, "number", row->number);
	if (row->pid)
		json_figure(json, "pid", row->pid);
	json_figure(json, "enabled_ns", row->period_ns);
	json_figure_if(json, json->snapshot->flags & SNAPSHOT_HAS_SCHEDULER, "run_ns", row->run_ns);
	json_figure_if(json, has_gc, "gc_ns", row->gc_ns);
	json_figure_if(json, knows_allocation(json->snapshot), "allocated_bytes",
		       row->allocated_bytes);
}

static void put_counter(struct json *json, const void *item)
{
	const struct counter_row *row = item;

	json_text(json, "name", row->name);
	json_figure(json, "updates", row->updates);
	json_signed(json, "last", row->last);
	json_signed(json, "min", row->min);
	json_signed(json, "max", row->max);
}

static void put_mark(struct json *json, const void *item)
{
	const struct mark_row *row = item;

	json_text(json, "name", row->name);
	json_figure(json, "count", row->count);
	json_figure(json, "last_ns", row->last_ns);
}

static void put_phase(struct json *json, const char *key, struct phase_figures phase, bool known)
{
	json_begin(json, key, "{");
	json_figure_if(json, known, "count", phase.count);
	json_figure_if(json, known, "total_ns", phase.total_ns);
	json_figure_if(json, known && phase.count, "max_ns", phase.max_ns);
	json_end(json, '}');
}

static void put_gc(struct json *json, const struct gc_figures *gc, bool known)
{
	json_begin(json, "gc", "{");
	json_figure_if(json, known, "count", gc->count);
	json_figure_if(json, known, "total_ns", gc->total_ns);
	json_figure_if(json, known, "stopped_ns", gc->stopped_ns);
	json_figure_if(json, known, "max_pause_ns", gc->pauses.max_ns);
	json_figure_if(json, known, "p50_pause_ns", gc->pauses.p50_ns);
	json_figure_if(json, known, "p99_pause_ns", gc->pauses.p99_ns);
	json_figure_if(json, known, "p999_pause_ns", gc->pauses.p999_ns);
	json_figure_if(json, known, "pauses", gc->pause_count);
	json_figure_if(json, known, "sync_ns", gc->sync_ns);
	json_figure_if(json, known, "mutator_ns", gc->mutator_ns);
	put_phase(json, "nonmoving_syncs", gc->nonmoving_syncs, known);
	put_phase(json, "nonmoving_cycles", gc->nonmoving_cycles, known);
	json_begin(json, "generations", "[");
	for (size_t i = 0; known && i < SNAPSHOT_GENERATIONS; i++) {
		const struct generation_figures *generation = &gc->generations[i];

		if (!generation->count)
			continue;
		json_begin(json, NULL, "{");
		json_figure(json, "generation", i);
		json_figure(json, "count", generation->count);
		json_figure(json, "parallel_count", generation->parallel_count);
		json_figure(json, "total_ns", generation->total_ns);
		json_figure(json, "max_ns", generation->max_ns);
		json_end(json, '}');
		json->separator = ", ";
	}
	json_end(json, ']');
	json_end(json, '}');
}

static void put_heap(struct json *json, const struct heap_figures *heap, bool known)
{
	json_begin(json, "heap", "{");
	json_figure_if(json, known, "allocated_bytes", heap->allocated_bytes);
	json_figure_if(json, known, "allocation_rate", heap->allocation_rate);
	json_figure_if(json, known, "copied_bytes", heap->copied_bytes);
	json_figure_if(json, known, "max_live_bytes", heap->max_live_bytes);
	json_figure_if(json, known, "live_samples", heap->live_samples);
	json_figure_if(json, known, "max_slop_bytes", heap->max_slop_bytes);
	json_figure_if(json, known, "max_size_bytes", heap->max_size_bytes);
	json_figure_if(json, known, "live_bytes", heap->live_bytes);
	json_figure_if(json, known, "size_bytes", heap->size_bytes);
	json_figure_if(json, known, "parallel_copied_bytes", heap->parallel_copied_bytes);
	json_figure_if(json, known, "balanced_bytes", heap->balanced_bytes);
	json_end(json, '}');
}

static void put_sparks(struct json *json, const struct spark_figures *sparks, bool known)
{
	json_begin(json, "sparks", "{");
	json_figure_if(json, known, "created", sparks->created);
	json_figure_if(json, known, "converted", sparks->converted);
	json_figure_if(json, known, "overflowed", sparks->overflowed);
	json_figure_if(json, known, "dud", sparks->dud);
	json_figure_if(json, known, "collected", sparks->collected);
	json_figure_if(json, known, "fizzled", sparks->fizzled);
	json_end(json, '}');
}

void report_json_heading(struct json *json)
{
	const struct snapshot *snapshot = json->snapshot;
	const struct text_ref *notices = snapshot_rows(snapshot, SNAPSHOT_NOTICES);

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
	json_figure(json, "events", snapshot->events);
	json_figure(json, "lost_events", snapshot->lost_events);
	json_figure(json, "late_events", snapshot->late_events);
	json_figure(json, "lost_bytes", snapshot->lost_bytes);
	json_bool(json, "cut", snapshot->flags & SNAPSHOT_CUT);
	json_bool(json, "complete", snapshot_is_complete(snapshot));
	json->separator = ",\n ";
	json_bool(json, "paused", snapshot->flags & SNAPSHOT_PAUSED);
	json_figure(json, "paused_ns", snapshot->paused_ns);
	json_figure(json, "outside_spans_ns", snapshot->outside_spans_ns);
	json_figure_if(json, snapshot->flight_bytes, "flight_bytes", snapshot->flight_bytes);
	json_figure_if(json, snapshot->flight_bytes, "flight_ns", snapshot->flight_ns);
	json_figure(json, "offenders_skipped", snapshot->offenders_skipped);
	json->separator = ",\n ";
	json_begin(json, "notices", "[");
	for (size_t i = 0; i < snapshot_count(snapshot, SNAPSHOT_NOTICES); i++)
		json_text(json, NULL, notices[i]);
	json_end(json, ']');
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
		if (symptom->wait)
			put_wait(json, symptom->wait);
		if (symptom->trend)
			json_string_if(json, symptom->band, "band",
				       symptom->band ? snapshot_text(snapshot, symptom->band->name)
						     : "");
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
	json_rows(&json, "waits", SNAPSHOT_WAITS, put_wait);
	json_rows(&json, "threads", SNAPSHOT_THREADS, put_thread);
	json_rows(&json, "capabilities", SNAPSHOT_CAPS, put_cap);
	json_rows(&json, "counters", SNAPSHOT_COUNTERS, put_counter);
	json_rows(&json, "marks", SNAPSHOT_MARKS, put_mark);
	put_gc(&json, &snapshot->gc, snapshot->flags & SNAPSHOT_HAS_GC);
	put_heap(&json, &snapshot->heap, snapshot->flags & SNAPSHOT_HAS_GC);
	trends_put_json(&json);
	put_sparks(&json, &snapshot->sparks, snapshot->flags & SNAPSHOT_HAS_SPARKS);
	funlockfile(out);
}

int report_json_rows(FILE *out, const struct snapshot *snapshot, size_t row_limit)
{
	report_json_open(out, snapshot, row_limit);
	fputs("}\n", out);
	return 0;
}

int report_json(FILE *out, const struct snapshot *snapshot)
{
	return report_json_rows(out, snapshot, 0);
}
