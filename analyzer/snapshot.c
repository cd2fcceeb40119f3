#include "analyzer/snapshot.h"

#include "base/macros.h"

static const size_t row_sizes[SNAPSHOT_TABLES] = {
	[SNAPSHOT_SPANS] = sizeof(struct span_row),
	[SNAPSHOT_THREADS] = sizeof(struct thread_row),
	[SNAPSHOT_CAPS] = sizeof(struct cap_row),
	[SNAPSHOT_COUNTERS] = sizeof(struct counter_row),
	[SNAPSHOT_MARKS] = sizeof(struct mark_row),
	[SNAPSHOT_INSTANCES] = sizeof(struct instance_row),
	[SNAPSHOT_INNER] = sizeof(struct inner_row),
	[SNAPSHOT_MESSAGES] = sizeof(struct text_ref),
	[SNAPSHOT_WAITS] = sizeof(struct wait_row),
	[SNAPSHOT_TRENDS] = sizeof(struct trend_row),
	[SNAPSHOT_BANDS] = sizeof(struct trend_row),
	[SNAPSHOT_NOTICES] = sizeof(struct text_ref),
	[SNAPSHOT_MEMBERS] = sizeof(struct member_row),
	[SNAPSHOT_BINS] = sizeof(uint8_t),
	[SNAPSHOT_STRIPS] = sizeof(float),
	[SNAPSHOT_TEXT] = sizeof(char),
};

size_t snapshot_row_size(enum snapshot_table table)
{
	return row_sizes[table];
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
	       (snapshot->bucket_ns || !snapshot->bucket_count);
}

bool snapshot_is_complete(const struct snapshot *snapshot)
{
	return !snapshot->lost_events && !snapshot->lost_bytes &&
	       !(snapshot->flags & (SNAPSHOT_CUT | SNAPSHOT_DAMAGED | SNAPSHOT_GAPS));
}

uint64_t snapshot_process_ns(const struct snapshot *snapshot)
{
	const struct member_row *members = snapshot_rows(snapshot, SNAPSHOT_MEMBERS);
	size_t count = snapshot_count(snapshot, SNAPSHOT_MEMBERS);
	uint64_t total_ns = count ? 0 : snapshot->end_ns - snapshot->start_ns;

	for (size_t i = 0; i < count; i++)
		total_ns += members[i].end_ns - members[i].start_ns;
	return total_ns;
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

size_t snapshot_bucket_at(const struct snapshot *snapshot, uint64_t time_ns)
{
	uint64_t after_ns = time_ns - min_u64(time_ns, snapshot->buckets_start_ns);

	return min_u64(after_ns / snapshot->bucket_ns, snapshot->bucket_count - 1);
}

const void *snapshot_range(const struct snapshot *snapshot, enum snapshot_table table,
			   struct row_range range, size_t *count)
{
	bool inside = (uint64_t)range.first + range.count <= snapshot_count(snapshot, table);

	*count = inside ? range.count : 0;
	return (const char *)snapshot_rows(snapshot, table) +
	       (inside ? range.first * row_sizes[table] : 0);
}
