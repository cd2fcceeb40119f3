#include "snapshot/merge.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "snapshot/merging.h"

struct text_ref merging_copy_text(struct merging *merging, const struct merge_part *part,
				  struct text_ref text)
{
	const char *string = snapshot_text(part->snapshot, text);

	return draft_add_text(&merging->draft, (struct strview){string, strlen(string)});
}

void merging_add_bins(struct merging *merging, struct histogram *to, const struct merge_part *part,
		      struct bins_ref from)
{
	struct bin_reader reader = histogram_read(part->snapshot, from);

	while (histogram_read_next(&reader))
		merging->draft.failed |= !histogram_add_to_bin(to, reader.bin, reader.count);
}

static void add_run_figures(struct merging *merging)
{
	struct snapshot *head = &merging->draft.head;
	struct histogram pauses = {0};

	for_each_run_set (set)
		figure_set_clear(set, head);
	head->gc.strip = draft_add_strip(&merging->draft);
	for (size_t i = 0; i < merging->part_count; i++) {
		const struct merge_part *part = &merging->parts[i];
		const struct gc_figures *gc = &part->snapshot->gc;

		for_each_run_set (set)
			figure_set_merge(set, head, part->snapshot);
		for (size_t j = 0; j < SNAPSHOT_GENERATIONS; j++)
			figure_set_merge(&generation_figure_set, &head->gc.generations[j],
					 &gc->generations[j]);
		merging_add_bins(merging, &pauses, part, gc->pause_bins);
		merging_add_strip(merging, head->gc.strip, part, gc->strip, STRIP_PROCESS_SHARE);
	}
	draft_add_pauses(&merging->draft, &pauses);
	histogram_finish(&pauses);
}

/* Over the running time of those parts that have a rate. */
static uint64_t allocation_rate(const struct merging *merging)
{
	unsigned __int128 bytes = 0;
	uint64_t run_ns = 0;

	for (size_t i = 0; i < merging->part_count; i++) {
		const struct snapshot *part = merging->parts[i].snapshot;

		if (part->heap.allocation_rate == FIGURE_NONE)
			continue;
		bytes += part->heap.allocated_bytes;
		snapshot_for_each (struct cap_row, cap, part, SNAPSHOT_CAPS)
			figure_add(&run_ns, cap->run_ns);
	}
	return run_ns ? (uint64_t)(bytes * NS_PER_S / run_ns) : FIGURE_NONE;
}

static void set_head(struct merging *merging)
{
	struct snapshot *head = &merging->draft.head;
	const struct merge_part *first = merging->parts;

	head->pid = first->snapshot->pid;
	head->program = merging_copy_text(merging, first, first->snapshot->program);
	head->command = merging_copy_text(merging, first, first->snapshot->command);
	head->subject = merging_copy_text(merging, first, first->snapshot->subject);
	head->heap.allocated_strip = draft_add_strip(&merging->draft);
	head->lost_strip = draft_add_strip(&merging->draft);
	head->rest_strip = draft_add_strip(&merging->draft);
	for (size_t i = 0; i < merging->part_count; i++) {
		const struct merge_part *part = &merging->parts[i];
		const struct snapshot *from = part->snapshot;

		if (!head->rts.at)
			head->rts = merging_copy_text(merging, part, from->rts);
		head->flags |= from->flags;
		head->slow_ns = max_u64(head->slow_ns, from->slow_ns);
		head->offenders_reported += from->offenders_reported;
		head->offenders_skipped += from->offenders_skipped;
		if (from->flight_bytes &&
		    (!head->flight_bytes || from->flight_ns < head->flight_ns)) {
			head->flight_bytes = from->flight_bytes;
			head->flight_ns = from->flight_ns;
		}
		head->recent_events += merging_recent(merging, part, from->recent_events);
		head->recent_allocated_bytes +=
			merging_recent(merging, part, from->recent_allocated_bytes);
		merging_add_strip(merging, head->heap.allocated_strip, part,
				  from->heap.allocated_strip, STRIP_AMOUNT);
		merging_add_strip(merging, head->lost_strip, part, from->lost_strip, STRIP_AMOUNT);
		merging_add_strip(merging, head->rest_strip, part, from->rest_strip,
				  STRIP_PROCESS_SHARE);
	}
}

static struct member_row member_of(const struct snapshot *snapshot)
{
	struct span_row spans;
	struct cap_row caps;

	figure_set_merge_table(&span_figure_set, &spans, snapshot, SNAPSHOT_SPANS);
	figure_set_merge_table(&cap_figure_set, &caps, snapshot, SNAPSHOT_CAPS);

	struct member_row member = {
		.pid = snapshot->pid,
		.flags = snapshot->flags,
		.program = snapshot->program,
		.cap_count = snapshot_count(snapshot, SNAPSHOT_CAPS),
		.start_ns = snapshot->start_ns,
		.end_ns = snapshot->end_ns,
		.paused_ns = snapshot->paused_ns,
		.events = snapshot->events,
		.lost_events = snapshot->lost_events,
		.recent_ns = snapshot->recent_ns,
		.span_count = zero_if_unknown(spans.count),
		.span_ns = zero_if_unknown(spans.total_ns),
		.open_spans = zero_if_unknown(spans.open),
		.run_ns = caps.run_ns,
		.gc_stopped_ns =
			snapshot->flags & SNAPSHOT_HAS_GC ? snapshot->gc.stopped_ns : FIGURE_NONE,
		.max_pause_ns = snapshot->gc.max_pause_ns,
		.allocated_bytes = snapshot->heap.allocated_bytes,
		.live_bytes = snapshot->heap.live_bytes,
		.size_bytes = snapshot->heap.size_bytes,
	};

	snapshot_for_each (struct span_row, row, snapshot, SNAPSHOT_SPANS)
		member.recent_span_count += row->recent_count;
	return member;
}

static void add_members(struct merging *merging, const struct merge_part *part)
{
	const struct member_row *members = snapshot_rows(part->snapshot, SNAPSHOT_MEMBERS);
	size_t count = snapshot_count(part->snapshot, SNAPSHOT_MEMBERS);

	for (size_t i = 0; i < max_u64(count, 1); i++) {
		struct member_row member = count ? members[i] : member_of(part->snapshot);

		member.program = merging_copy_text(merging, part, member.program);
		member.start_ns += part->shift_ns;
		member.end_ns += part->shift_ns;
		draft_add_row(&merging->draft, SNAPSHOT_MEMBERS, &member);
	}
}

static void add_stacks(struct merging *merging)
{
	struct stack_tally gathered = {PROCESS_STACKS_MAX};

	for (size_t i = 0; i < merging->part_count; i++) {
		const struct snapshot *part = merging->parts[i].snapshot;

		draft_gather_rows(&merging->draft, part, part->stacks, &gathered);
	}
	draft_set_process_stacks(&merging->draft, &gathered);
}

int snapshot_merge(const struct snapshot *const *parts, size_t count, struct snapshot **out)
{
	struct merging merging = {.parts = calloc(count, sizeof(*merging.parts)),
				  .part_count = count};

	if (!merging.parts)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		merging.parts[i].snapshot = parts[i];
	merging_lay_out(&merging);
	if (draft_is_sound(&merging.draft)) {
		set_head(&merging);
		add_run_figures(&merging);
		merging.draft.head.heap.allocation_rate = allocation_rate(&merging);
		merging_add_rows(&merging);
		merging_add_stalls(&merging);
		merging_add_trends(&merging);
		add_stacks(&merging);
		for (size_t i = 0; i < count; i++)
			add_members(&merging, &merging.parts[i]);
	}
	free(merging.process_ns);
	free(merging.parts);
	return draft_seal(&merging.draft, out);
}
