#include "snapshot/snapshot.h"

#include <string.h>

#include "base/macros.h"

static const size_t row_sizes[SNAPSHOT_TABLES] = {
	[SNAPSHOT_SPANS] = sizeof(struct span_row),
	[SNAPSHOT_THREADS] = sizeof(struct thread_row),
	[SNAPSHOT_THREAD_GROUPS] = sizeof(struct thread_group_row),
	[SNAPSHOT_PEAK_GROUPS] = sizeof(struct thread_group_row),
	[SNAPSHOT_THREAD_STACKS] = sizeof(struct thread_group_row),
	[SNAPSHOT_HELD] = sizeof(struct held_row),
	[SNAPSHOT_CAPS] = sizeof(struct cap_row),
	[SNAPSHOT_COUNTERS] = sizeof(struct counter_row),
	[SNAPSHOT_MARKS] = sizeof(struct mark_row),
	[SNAPSHOT_INSTANCES] = sizeof(struct instance_row),
	[SNAPSHOT_INNER] = sizeof(struct inner_row),
	[SNAPSHOT_MESSAGES] = sizeof(struct text_ref),
	[SNAPSHOT_ATTRIBUTES] = sizeof(struct attribute_row),
	[SNAPSHOT_WAITS] = sizeof(struct wait_row),
	[SNAPSHOT_STALLS] = sizeof(struct stall_row),
	[SNAPSHOT_TRENDS] = sizeof(struct trend_row),
	[SNAPSHOT_BANDS] = sizeof(struct trend_row),
	[SNAPSHOT_NOTICES] = sizeof(struct notice_row),
	[SNAPSHOT_MEMBERS] = sizeof(struct member_row),
	[SNAPSHOT_FUNCTIONS] = sizeof(struct function_row),
	[SNAPSHOT_STACKS] = sizeof(struct stack_row),
	[SNAPSHOT_FRAMES] = sizeof(uint32_t),
	[SNAPSHOT_SHARES] = sizeof(struct share_row),
	[SNAPSHOT_BINS] = sizeof(uint8_t),
	[SNAPSHOT_STRIPS] = sizeof(float),
	[SNAPSHOT_TEXT] = sizeof(char),
};

/* A field in each row of one table that names something in another. */
#define REFERENCE(table, row, field, to)                                                           \
	{                                                                                          \
		table, to, offsetof(struct row, field)                                             \
	}

static const struct reference {
	enum snapshot_table from, to;
	size_t at;
} references[] = {
	REFERENCE(SNAPSHOT_SPANS, span_row, name, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_SPANS, span_row, category, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_SPANS, span_row, file, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_SPANS, span_row, strip, SNAPSHOT_STRIPS),
	REFERENCE(SNAPSHOT_SPANS, span_row, duration_bins, SNAPSHOT_BINS),
	REFERENCE(SNAPSHOT_SPANS, span_row, instances, SNAPSHOT_INSTANCES),
	REFERENCE(SNAPSHOT_THREADS, thread_row, label, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_THREADS, thread_row, strip, SNAPSHOT_STRIPS),
	REFERENCE(SNAPSHOT_THREAD_GROUPS, thread_group_row, label, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_THREAD_GROUPS, thread_group_row, forked_in, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_PEAK_GROUPS, thread_group_row, label, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_PEAK_GROUPS, thread_group_row, forked_in, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_THREAD_STACKS, thread_group_row, label, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_THREAD_STACKS, thread_group_row, forked_in, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_THREAD_STACKS, thread_group_row, frames, SNAPSHOT_FRAMES),
	REFERENCE(SNAPSHOT_HELD, held_row, thread_label, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_HELD, held_row, span, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_HELD, held_row, outermost, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_HELD, held_row, holder_label, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_HELD, held_row, holder_span, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_HELD, held_row, instance, SNAPSHOT_INSTANCES),
	REFERENCE(SNAPSHOT_CAPS, cap_row, strip, SNAPSHOT_STRIPS),
	REFERENCE(SNAPSHOT_COUNTERS, counter_row, name, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_COUNTERS, counter_row, strip, SNAPSHOT_STRIPS),
	REFERENCE(SNAPSHOT_MARKS, mark_row, name, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_MARKS, mark_row, strip, SNAPSHOT_STRIPS),
	REFERENCE(SNAPSHOT_INSTANCES, instance_row, thread_label, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_INSTANCES, instance_row, waker_label, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_INSTANCES, instance_row, subscript_text, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_INSTANCES, instance_row, cause.span, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_INSTANCES, instance_row, cause.thread_label, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_INSTANCES, instance_row, inner, SNAPSHOT_INNER),
	REFERENCE(SNAPSHOT_INSTANCES, instance_row, messages, SNAPSHOT_MESSAGES),
	REFERENCE(SNAPSHOT_INSTANCES, instance_row, attributes, SNAPSHOT_ATTRIBUTES),
	REFERENCE(SNAPSHOT_ATTRIBUTES, attribute_row, name, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_ATTRIBUTES, attribute_row, value, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_SPANS, span_row, last_error, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_INNER, inner_row, name, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_MESSAGES, text_ref, at, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_WAITS, wait_row, span, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_WAITS, wait_row, outermost, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_WAITS, wait_row, waker, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_STALLS, stall_row, thread_label, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_STALLS, stall_row, span, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_STALLS, stall_row, outermost, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_STALLS, stall_row, instance, SNAPSHOT_INSTANCES),
	REFERENCE(SNAPSHOT_TRENDS, trend_row, name, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_TRENDS, trend_row, module, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_TRENDS, trend_row, place, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_BANDS, trend_row, name, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_BANDS, trend_row, module, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_BANDS, trend_row, place, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_NOTICES, notice_row, text, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_FUNCTIONS, function_row, name, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_FUNCTIONS, function_row, file, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_FUNCTIONS, function_row, object, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_FUNCTIONS, function_row, build_id, SNAPSHOT_TEXT),
	REFERENCE(SNAPSHOT_STACKS, stack_row, frames, SNAPSHOT_FRAMES),
	REFERENCE(SNAPSHOT_SPANS, span_row, functions.rows, SNAPSHOT_SHARES),
	REFERENCE(SNAPSHOT_INSTANCES, instance_row, functions.rows, SNAPSHOT_SHARES),
	REFERENCE(SNAPSHOT_INSTANCES, instance_row, stacks, SNAPSHOT_STACKS),
	REFERENCE(SNAPSHOT_MEMBERS, member_row, program, SNAPSHOT_TEXT),
};

size_t snapshot_row_size(enum snapshot_table table)
{
	return row_sizes[table];
}

static size_t rows_named(const struct snapshot *snapshot, enum snapshot_table table,
			 const void *field)
{
	switch (table) {
	case SNAPSHOT_TEXT:
		return strlen(snapshot_text(snapshot, *(const struct text_ref *)field));
	case SNAPSHOT_STRIPS:
		return ((const struct strip_ref *)field)->number ? snapshot->bucket_count : 0;
	case SNAPSHOT_BINS:
		return ((const struct bins_ref *)field)->size;
	default:
		return ((const struct row_range *)field)->count;
	}
}

/*
 * Rows never share a text or a range. If they could, a snapshot of a few megabytes could expand to
 * more than memory holds.
 */
static bool references_fit_tables(const struct snapshot *snapshot)
{
	uint64_t named[SNAPSHOT_TABLES] = {0};

	for (size_t i = 0; i < ARRAY_SIZE(references); i++) {
		const struct reference *ref = &references[i];
		const char *rows = snapshot_rows(snapshot, ref->from);

		for (size_t j = 0; j < snapshot_count(snapshot, ref->from); j++) {
			named[ref->to] += rows_named(snapshot, ref->to,
						     rows + j * row_sizes[ref->from] + ref->at);
			if (named[ref->to] > snapshot_count(snapshot, ref->to))
				return false;
		}
	}
	return true;
}

/* Many frames may name one function. A NUL takes three bytes. */
static bool function_names_are_short(const struct snapshot *snapshot)
{
	snapshot_for_each (struct function_row, row, snapshot, SNAPSHOT_FUNCTIONS) {
		if (strlen(snapshot_text(snapshot, row->name)) > 3 * FUNCTION_TEXT_MAX)
			return false;
	}
	return true;
}

bool snapshot_is_valid(const struct snapshot *snapshot, size_t size)
{
	if (size < sizeof(*snapshot) || snapshot->layout != SNAPSHOT_LAYOUT ||
	    snapshot->size != size)
		return false;
	for (enum snapshot_table table = 0; table < SNAPSHOT_TABLES; table++) {
		uint64_t at = snapshot->tables[table].at;

		if (at > size || at % sizeof(uint64_t) ||
		    snapshot_count(snapshot, table) > (size - at) / row_sizes[table])
			return false;
	}

	const char *text = snapshot_rows(snapshot, SNAPSHOT_TEXT);
	size_t text_size = snapshot_count(snapshot, SNAPSHOT_TEXT);

	return text_size && !text[text_size - 1] && snapshot->start_ns <= snapshot->end_ns &&
	       snapshot->bucket_count <= snapshot_count(snapshot, SNAPSHOT_STRIPS) &&
	       (snapshot->bucket_ns || !snapshot->bucket_count) &&
	       snapshot->bucket_count <= 2 * HISTORY_BUCKETS_MAX &&
	       references_fit_tables(snapshot) && function_names_are_short(snapshot);
}

bool snapshot_is_complete(const struct snapshot *snapshot)
{
	return !snapshot->lost_events && !snapshot->lost_bytes &&
	       !(snapshot->flags & (SNAPSHOT_CUT | SNAPSHOT_DAMAGED | SNAPSHOT_GAPS));
}

static uint64_t traced_ns(uint64_t start_ns, uint64_t end_ns, uint64_t paused_ns)
{
	return end_ns - start_ns - min_u64(end_ns - start_ns, paused_ns);
}

uint64_t snapshot_process_ns(const struct snapshot *snapshot)
{
	const struct member_row *members = snapshot_rows(snapshot, SNAPSHOT_MEMBERS);
	size_t count = snapshot_count(snapshot, SNAPSHOT_MEMBERS);
	uint64_t total_ns =
		count ? 0 : traced_ns(snapshot->start_ns, snapshot->end_ns, snapshot->paused_ns);

	for (size_t i = 0; i < count; i++)
		total_ns += traced_ns(members[i].start_ns, members[i].end_ns, members[i].paused_ns);
	return total_ns;
}

size_t snapshot_enabled_caps(const struct snapshot *snapshot)
{
	size_t count = 0;

	snapshot_for_each (struct cap_row, cap, snapshot, SNAPSHOT_CAPS)
		count += !cap->disabled;
	return count;
}

const char *snapshot_text(const struct snapshot *snapshot, struct text_ref text)
{
	const char *all = snapshot_rows(snapshot, SNAPSHOT_TEXT);

	return text.at < snapshot_count(snapshot, SNAPSHOT_TEXT) ? all + text.at : "";
}

const float *snapshot_strip(const struct snapshot *snapshot, struct strip_ref strip)
{
	const float *all = snapshot_rows(snapshot, SNAPSHOT_STRIPS);
	uint64_t end = (uint64_t)strip.number * snapshot->bucket_count;

	if (!end || end > snapshot_count(snapshot, SNAPSHOT_STRIPS))
		return NULL;
	return all + end - snapshot->bucket_count;
}

void snapshot_sum_strip(const struct snapshot *snapshot, struct strip_ref strip, float weight,
			float *sums)
{
	const float *values = snapshot_strip(snapshot, strip);

	for (size_t i = 0; values && i < snapshot->bucket_count; i++)
		sums[i] += weight * values[i];
}

size_t snapshot_bucket_at(const struct snapshot *snapshot, uint64_t time_ns)
{
	struct bucket_axis axis = snapshot_axis(snapshot);

	return bucket_holding(&axis, time_ns);
}

const void *snapshot_range(const struct snapshot *snapshot, enum snapshot_table table,
			   struct row_range range, size_t *count)
{
	bool inside = (uint64_t)range.first + range.count <= snapshot_count(snapshot, table);

	*count = inside ? range.count : 0;
	return (const char *)snapshot_rows(snapshot, table) +
	       (inside ? range.first * row_sizes[table] : 0);
}

const struct function_row *snapshot_function(const struct snapshot *snapshot, uint32_t index)
{
	static const struct function_row none = {.flags = FUNCTION_IS_NOTE};
	const struct function_row *all = snapshot_rows(snapshot, SNAPSHOT_FUNCTIONS);

	return index < snapshot_count(snapshot, SNAPSHOT_FUNCTIONS) ? &all[index] : &none;
}

struct function_view snapshot_describe_function(const struct snapshot *snapshot, uint32_t index)
{
	const struct function_row *row = snapshot_function(snapshot, index);

	return (struct function_view){
		strview_of(snapshot_text(snapshot, row->name)),
		strview_of(snapshot_text(snapshot, row->file)),
		strview_of(snapshot_text(snapshot, row->object)),
		strview_of(snapshot_text(snapshot, row->build_id)),
		row->line,
		row->flags,
		row->address,
	};
}
