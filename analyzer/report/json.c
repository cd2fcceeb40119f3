/* The figures as JSON, one row a line. Keys may be added; those of schema 1 keep their meaning. */
#include "analyzer/report/report.h"

#include <inttypes.h>

#include "analyzer/report/describe.h"
#include "base/text.h"
#include "base/units.h"

/* The stream is locked throughout. */
struct json {
	FILE *out;
	const struct snapshot *snapshot;
	const char *separator; /* goes before the next member */
};

/* `key` is NULL for an element of an array. */
static void put_key(struct json *json, const char *key)
{
	fputs_unlocked(json->separator, json->out);
	json->separator = ", ";
	if (!key)
		return;
	putc_unlocked('"', json->out);
	fputs_unlocked(key, json->out);
	fputs_unlocked("\": ", json->out);
}

static void put_literal(struct json *json, const char *key, const char *literal)
{
	put_key(json, key);
	fputs_unlocked(literal, json->out);
}

static void put_figure(struct json *json, const char *key, uint64_t value)
{
	char digits[21] = "", *first = digits + sizeof(digits) - 1;
	uint64_t rest = value;

	do
		*--first = (char)('0' + rest % 10);
	while (rest /= 10);
	put_literal(json, key, value == FIGURE_NONE ? "null" : first);
}

static void put_figure_if(struct json *json, bool known, const char *key, uint64_t value)
{
	put_figure(json, key, known ? value : FIGURE_NONE);
}

static void put_signed(struct json *json, const char *key, int64_t value)
{
	put_key(json, key);
	fprintf(json->out, "%" PRId64, value);
}

static void put_bool(struct json *json, const char *key, bool value)
{
	put_literal(json, key, value ? "true" : "false");
}

static void put_string(struct json *json, const char *key, const char *text)
{
	put_literal(json, key, "\"");
	text_write(json->out, text, TEXT_JSON);
	putc_unlocked('"', json->out);
}

static void put_text(struct json *json, const char *key, struct text_ref text)
{
	put_string(json, key, snapshot_text(json->snapshot, text));
}

static void begin(struct json *json, const char *key, const char *bracket)
{
	put_literal(json, key, bracket);
	json->separator = "";
}

/* What follows starts a line, unless the caller says otherwise. */
static void end(struct json *json, char bracket)
{
	putc_unlocked(bracket, json->out);
	json->separator = ",\n ";
}

static void end_in_line(struct json *json, char bracket)
{
	end(json, bracket);
	json->separator = ", ";
}

static void put_text_if(struct json *json, bool known, const char *key, const char *text)
{
	if (known)
		put_string(json, key, text);
	else
		put_literal(json, key, "null");
}

static void put_range(struct json *json, const char *key, enum snapshot_table table,
		      struct row_range range, void (*put_item)(struct json *json, const void *item))
{
	size_t count;
	const char *rows = snapshot_range(json->snapshot, table, range, &count);

	begin(json, key, "[");
	for (size_t i = 0; i < count; i++)
		put_item(json, rows + i * snapshot_row_size(table));
	end_in_line(json, ']');
}

static void put_inner(struct json *json, const void *item)
{
	const struct inner_row *row = item;

	begin(json, NULL, "{");
	put_text(json, "name", row->name);
	put_figure(json, "count", row->count);
	put_figure(json, "total_ns", row->total_ns);
	end_in_line(json, '}');
}

static void put_message(struct json *json, const void *item)
{
	put_text(json, NULL, *(const struct text_ref *)item);
}

static void put_instance(struct json *json, const char *key, const struct instance_row *row)
{
	const struct snapshot *snapshot = json->snapshot;
	bool dated = snapshot->unix_ns_at_zero != FIGURE_NONE, waited = row->longest_wait_ns;

	begin(json, key, "{");
	put_figure(json, "start_ns", row->start_ns);
	put_figure(json, "duration_ns", row->duration_ns);
	put_signed(json, "subscript", row->subscript);
	put_figure(json, "thread", row->thread);
	put_text_if(json, row->waker != FIGURE_NONE, "woken_by",
		    describe_waker(snapshot, row).text);
	put_text_if(json, dated, "utc",
		    units_utc(snapshot->unix_ns_at_zero + row->start_ns, 6).text);
	put_text(json, "thread_label", row->thread_label);
	if (row->pid)
		put_figure(json, "pid", row->pid);
	put_figure(json, "run_ns", row->run_ns);
	put_figure(json, "runnable_ns", row->runnable_ns);
	put_figure(json, "gc_ns", row->gc_ns);
	put_figure(json, "blocked_ns", row->blocked_ns);
	put_figure_if(json, waited, "longest_wait_ns", row->longest_wait_ns);
	put_text_if(json, waited, "wait_reason", describe_reason(row->wait_reason));
	put_range(json, "inner", SNAPSHOT_INNER, row->inner, put_inner);
	put_range(json, "messages", SNAPSHOT_MESSAGES, row->messages, put_message);
	end_in_line(json, '}');
}

static void put_instances(struct json *json, const struct span_row *span)
{
	size_t count;
	const struct instance_row *rows =
		snapshot_range(json->snapshot, SNAPSHOT_INSTANCES, span->instances, &count);

	begin(json, "slowest", "[");
	for (size_t i = 0; i < count; i++) {
		json->separator = i ? ",\n    " : "\n    ";
		if (rows[i].roles & INSTANCE_SLOWEST)
			put_instance(json, NULL, &rows[i]);
	}
	end_in_line(json, ']');
	if (count && rows[count - 1].roles & INSTANCE_OPEN)
		put_instance(json, "oldest_open", &rows[count - 1]);
	else
		put_literal(json, "oldest_open", "null");
}

static void put_wait(struct json *json, const void *item)
{
	const struct wait_row *row = item;
	const struct snapshot *snapshot = json->snapshot;

	put_text_if(json, row->in_span, "span", snapshot_text(snapshot, row->span));
	put_text_if(json, row->in_span, "outermost", snapshot_text(snapshot, row->outermost));
	put_string(json, "reason", describe_reason(row->reason));
	put_text_if(json, row->waker_kind > WAKER_NOT_YET, "woken_by",
		    describe_wakers(snapshot, row));
	put_bool(json, "ongoing", row->waker_kind == WAKER_NOT_YET);
	put_figure(json, "count", row->count);
	put_figure(json, "total_ns", row->total_ns);
	put_figure(json, "max_ns", row->max_ns);
	put_figure_if(json, row->convoy_threads, "convoy_threads", row->convoy_threads);
	put_figure_if(json, row->convoy_threads, "convoy_ns", row->convoy_ns);
}

static void put_span(struct json *json, const void *item)
{
	const struct span_row *row = item;

	put_text(json, "name", row->name);
	put_text(json, "category", row->category);
	put_figure(json, "count", row->count);
	put_figure(json, "total_ns", row->total_ns);
	put_figure(json, "self_ns", row->self_ns);
	put_figure(json, "active_ns", row->active_ns);
	put_figure(json, "run_ns", row->run_ns);
	put_figure(json, "runnable_ns", row->runnable_ns);
	put_figure(json, "gc_ns", row->gc_ns);
	put_figure(json, "blocked_ns", row->blocked_ns);
	put_figure(json, "p50_ns", row->durations.p50_ns);
	put_figure(json, "p99_ns", row->durations.p99_ns);
	put_figure(json, "p999_ns", row->durations.p999_ns);
	put_figure(json, "max_ns", row->durations.max_ns);
	put_figure(json, "cache_hits", row->cache_hits);
	put_figure(json, "open", row->open);
	put_figure(json, "abandoned", row->abandoned);
	put_figure(json, "unmatched_stops", row->unmatched_stops);
	put_text(json, "file", row->file);
	put_figure_if(json, row->line, "line", row->line);
	put_figure(json, "folded", row->folded);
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

	put_figure_if(json, one, "id", row->id);
	put_text(json, "label", row->label);
	put_figure(json, "run_ns", row->run_ns);
	put_figure(json, "span_ns", row->span_ns);
	put_bool(json, "native", row->native);
	put_literal(json, "state",
		    one && row->state < ARRAY_SIZE(states) ? states[row->state] : "null");
	put_figure_if(json, one, "start_ns", row->born_ns);
	put_figure_if(json, one, "end_ns", row->finished_ns);
	put_figure(json, "folded", row->folded);
}

static void put_cap(struct json *json, const void *item)
{
	const struct cap_row *row = item;
	bool has_gc = json->snapshot->flags & SNAPSHOT_HAS_GC;

	put_figure(json, "number", row->number);
	put_figure_if(json, json->snapshot->flags & SNAPSHOT_HAS_SCHEDULER, "run_ns", row->run_ns);
	put_figure_if(json, has_gc, "gc_ns", row->gc_ns);
	put_figure_if(json, knows_allocation(json->snapshot), "allocated_bytes",
		      row->allocated_bytes);
}

static void put_counter(struct json *json, const void *item)
{
	const struct counter_row *row = item;

	put_text(json, "name", row->name);
	put_figure(json, "updates", row->updates);
	put_signed(json, "last", row->last);
	put_signed(json, "min", row->min);
	put_signed(json, "max", row->max);
}

static void put_mark(struct json *json, const void *item)
{
	const struct mark_row *row = item;

	put_text(json, "name", row->name);
	put_figure(json, "count", row->count);
	put_figure(json, "last_ns", row->last_ns);
}

static void put_rows(struct json *json, const char *key, enum snapshot_table table, size_t row_size,
		     void (*put_row)(struct json *json, const void *item))
{
	const char *rows = snapshot_rows(json->snapshot, table);

	begin(json, key, "[");
	for (size_t i = 0; i < snapshot_count(json->snapshot, table); i++) {
		json->separator = i ? ",\n  " : "\n  ";
		begin(json, NULL, "{");
		put_row(json, rows + i * row_size);
		end(json, '}');
	}
	end(json, ']');
}

static void put_phase(struct json *json, const char *key, struct phase_figures phase, bool known)
{
	begin(json, key, "{");
	put_figure_if(json, known, "count", phase.count);
	put_figure_if(json, known, "total_ns", phase.total_ns);
	put_figure_if(json, known && phase.count, "max_ns", phase.max_ns);
	end(json, '}');
}

static void put_gc(struct json *json, const struct gc_figures *gc, bool known)
{
	begin(json, "gc", "{");
	put_figure_if(json, known, "count", gc->count);
	put_figure_if(json, known, "total_ns", gc->total_ns);
	put_figure_if(json, known, "stopped_ns", gc->stopped_ns);
	put_figure_if(json, known, "max_pause_ns", gc->pauses.max_ns);
	put_figure_if(json, known, "p50_pause_ns", gc->pauses.p50_ns);
	put_figure_if(json, known, "p99_pause_ns", gc->pauses.p99_ns);
	put_figure_if(json, known, "p999_pause_ns", gc->pauses.p999_ns);
	put_figure_if(json, known, "pauses", gc->pause_count);
	put_figure_if(json, known, "sync_ns", gc->sync_ns);
	put_figure_if(json, known, "mutator_ns", gc->mutator_ns);
	put_phase(json, "nonmoving_syncs", gc->nonmoving_syncs, known);
	put_phase(json, "nonmoving_cycles", gc->nonmoving_cycles, known);
	begin(json, "generations", "[");
	for (size_t i = 0; known && i < SNAPSHOT_GENERATIONS; i++) {
		const struct generation_figures *generation = &gc->generations[i];

		if (!generation->count)
			continue;
		begin(json, NULL, "{");
		put_figure(json, "generation", i);
		put_figure(json, "count", generation->count);
		put_figure(json, "parallel_count", generation->parallel_count);
		put_figure(json, "total_ns", generation->total_ns);
		put_figure(json, "max_ns", generation->max_ns);
		end(json, '}');
		json->separator = ", ";
	}
	end(json, ']');
	end(json, '}');
}

static void put_heap(struct json *json, const struct heap_figures *heap, bool known)
{
	begin(json, "heap", "{");
	put_figure_if(json, known, "allocated_bytes", heap->allocated_bytes);
	put_figure_if(json, known, "allocation_rate", heap->allocation_rate);
	put_figure_if(json, known, "copied_bytes", heap->copied_bytes);
	put_figure_if(json, known, "max_live_bytes", heap->max_live_bytes);
	put_figure_if(json, known, "live_samples", heap->live_samples);
	put_figure_if(json, known, "max_slop_bytes", heap->max_slop_bytes);
	put_figure_if(json, known, "max_size_bytes", heap->max_size_bytes);
	put_figure_if(json, known, "live_bytes", heap->live_bytes);
	put_figure_if(json, known, "size_bytes", heap->size_bytes);
	put_figure_if(json, known, "parallel_copied_bytes", heap->parallel_copied_bytes);
	put_figure_if(json, known, "balanced_bytes", heap->balanced_bytes);
	end(json, '}');
}

static void put_sparks(struct json *json, const struct spark_figures *sparks, bool known)
{
	begin(json, "sparks", "{");
	put_figure_if(json, known, "created", sparks->created);
	put_figure_if(json, known, "converted", sparks->converted);
	put_figure_if(json, known, "overflowed", sparks->overflowed);
	put_figure_if(json, known, "dud", sparks->dud);
	put_figure_if(json, known, "collected", sparks->collected);
	put_figure_if(json, known, "fizzled", sparks->fizzled);
	end(json, '}');
}

static void put_heading(struct json *json, const struct snapshot *snapshot)
{
	const struct text_ref *notices = snapshot_rows(snapshot, SNAPSHOT_NOTICES);

	put_figure(json, "schema", 1);
	put_text(json, "program", snapshot->program);
	put_figure_if(json, snapshot->pid, "pid", snapshot->pid);
	put_text(json, "command", snapshot->command);
	put_text(json, "rts", snapshot->rts);
	put_text(json, "window", snapshot->subject);
	json->separator = ",\n ";
	put_figure(json, "start_ns", snapshot->start_ns);
	put_figure(json, "end_ns", snapshot->end_ns);
	put_figure(json, "unix_ns_at_zero", snapshot->unix_ns_at_zero);
	json->separator = ",\n ";
	put_figure(json, "events", snapshot->events);
	put_figure(json, "lost_events", snapshot->lost_events);
	put_figure(json, "late_events", snapshot->late_events);
	put_figure(json, "lost_bytes", snapshot->lost_bytes);
	put_bool(json, "cut", snapshot->flags & SNAPSHOT_CUT);
	put_bool(json, "complete", snapshot_is_complete(snapshot));
	json->separator = ",\n ";
	begin(json, "notices", "[");
	for (size_t i = 0; i < snapshot_count(snapshot, SNAPSHOT_NOTICES); i++)
		put_text(json, NULL, notices[i]);
	end(json, ']');
}

int report_json(FILE *out, const struct snapshot *snapshot)
{
	struct json json = {.out = out, .snapshot = snapshot, .separator = ""};

	flockfile(out);
	begin(&json, NULL, "{");
	put_heading(&json, snapshot);
	put_rows(&json, "spans", SNAPSHOT_SPANS, sizeof(struct span_row), put_span);
	put_rows(&json, "waits", SNAPSHOT_WAITS, sizeof(struct wait_row), put_wait);
	put_rows(&json, "threads", SNAPSHOT_THREADS, sizeof(struct thread_row), put_thread);
	put_rows(&json, "capabilities", SNAPSHOT_CAPS, sizeof(struct cap_row), put_cap);
	put_rows(&json, "counters", SNAPSHOT_COUNTERS, sizeof(struct counter_row), put_counter);
	put_rows(&json, "marks", SNAPSHOT_MARKS, sizeof(struct mark_row), put_mark);
	put_gc(&json, &snapshot->gc, snapshot->flags & SNAPSHOT_HAS_GC);
	put_heap(&json, &snapshot->heap, snapshot->flags & SNAPSHOT_HAS_GC);
	put_sparks(&json, &snapshot->sparks, snapshot->flags & SNAPSHOT_HAS_SPARKS);
	fputs_unlocked("}\n", out);
	funlockfile(out);
	return 0;
}
