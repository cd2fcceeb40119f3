#include "analyzer/history/build.h"

#include <stdlib.h>

#include "analyzer/about.h"
#include "analyzer/gauges.h"
#include "analyzer/gc/gc.h"
#include "analyzer/heap/growth.h"
#include "analyzer/history/causes.h"
#include "analyzer/history/strips.h"
#include "analyzer/samples/samples.h"
#include "analyzer/spans/labels.h"
#include "analyzer/spans/slowest.h"
#include "analyzer/threads/black_holes.h"
#include "analyzer/threads/deadlocks.h"
#include "analyzer/threads/dump.h"
#include "analyzer/threads/groups.h"
#include "analyzer/threads/threads.h"
#include "snapshot/draft_stacks.h"
#include "snapshot/figure.h"

#define VIEW_BUCKETS 200
#define PREFETCH_ROWS ((size_t)8)

struct build {
	struct draft draft;
	struct analyzer *analyzer;
	struct tally *tally;
	struct slow_sources slow;
};

static const uint64_t *figures_of(const struct build *build, enum delta_kind kind, uint64_t key)
{
	static const uint64_t zeros[DELTA_FIGURES_MAX];
	const struct tally_row *row = map_get(&build->tally->rows[kind], key);

	return row ? row->figures : zeros;
}

static struct strip_ref strip_for(struct build *build, const struct tally_row *row)
{
	return row->place <= ROWS_WITH_STRIPS ? draft_add_strip(&build->draft)
					      : (struct strip_ref){0};
}

/*
 * A span was running for the part of its time in which it was in no other state. Sampling may
 * explain time from just before the period, so the states are scaled to fit.
 */
static void set_states(struct span_row *span, bool known, uint64_t sampled_ns)
{
	if (sampled_ns > span->unknown_ns) {
		const uint64_t whole_ns = span->total_ns + sampled_ns - span->unknown_ns;

		span->runnable_ns =
			(unsigned __int128)span->runnable_ns * span->total_ns / whole_ns;
		span->blocked_ns = (unsigned __int128)span->blocked_ns * span->total_ns / whole_ns;
	}
	span->unknown_ns -= min_u64(span->unknown_ns, sampled_ns);
	known &= !span->unknown_ns || span->unknown_ns < span->total_ns;
	span->run_ns = span->total_ns;
	for_each_figure (figure, &span_figure_set) {
		if (figure->is_state && !known)
			*figure_place(figure, span) = FIGURE_NONE;
		else if (figure->is_state && figure->source == FIGURE_COUNTED)
			span->run_ns -= min_u64(span->run_ns, figure_get(figure, span));
	}
}

static void add_span(struct build *build, struct tally_row *row)
{
	const struct names *labels = &build->analyzer->labels;
	const struct label *label = (struct label *)names_at(labels, row->key);
	struct span_row span = {
		.name = draft_add_text(&build->draft, label->name.text),
		.category = draft_add_text(&build->draft, label->name.category),
		.folded = &label->name == labels->overflow ? labels->folded.count : 0,
		.strip = strip_for(build, row),
		.open = label->open[false] + label->open[true],
	};

	figure_set_copy_counted(&span_figure_set, &span, row->figures);
	draft_add_durations(&build->draft, &span, &row->histogram);
	set_states(&span, label->has_states, row->figures[SPAN_SAMPLED_NS]);
	span.self_ns -= min_u64(span.self_ns, row->figures[SPAN_LATE_INNER_NS]);
	if (!span.total_ns)
		span.self_ns = 0;
	else if (!label->has_threads)
		span.self_ns = FIGURE_NONE;
	if (row->key < SLOWEST_LABELS && (!build->slow.history || row->place <= ROWS_WITH_STRIPS))
		span.instances =
			causes_add_instances(&build->draft, build->analyzer, &build->slow, label);
	if (span.errors && label->last_error)
		span.last_error = draft_add_text(&build->draft, strview_of(label->last_error));
	if (label->site) {
		span.file = draft_add_text(&build->draft, label->site->view.file);
		span.line = label->site->view.line;
	}
	draft_add_row(&build->draft, SNAPSHOT_SPANS, &span);
}

static void add_thread(struct build *build, struct tally_row *row)
{
	const struct snapshot *head = &build->draft.head;
	const struct traced_thread *living = map_get(&build->analyzer->threads.by_key, row->key);
	const uint64_t *figures = row->figures;
	bool finished = !living && figures[THREAD_FINISHED_NS];
	struct thread_row thread = {
		.id = row->key,
		.native = row->key >> 32,
		.state = living     ? living->state
			 : finished ? THREAD_FINISHED
				    : THREAD_UNKNOWN,
		.label = draft_add_text(&build->draft, row->text),
		.strip = draft_add_strip(&build->draft),
		.run_ns = row->key >> 32 ? FIGURE_NONE : figures[THREAD_RUN_NS],
		.foreign_ns = row->key >> 32 ? FIGURE_NONE : figures[THREAD_FOREIGN_NS],
		.span_ns = row->key >> 32 ? figures[THREAD_SPAN_NS] : FIGURE_NONE,
		.born_ns = figures[THREAD_BORN_NS] ? figures[THREAD_BORN_NS] - 1 : head->start_ns,
		.finished_ns = finished ? figures[THREAD_FINISHED_NS] - 1 : head->end_ns,
	};

	draft_add_row(&build->draft, SNAPSHOT_THREADS, &thread);
}

static bool is_alive(const struct build *build, const struct tally_row *thread)
{
	return map_get(&build->analyzer->threads.by_key, thread->key);
}

/* Other threads get the rows that the living leave. The busiest few have a row in any case. */
static size_t rows_for_finished(const struct build *build, const struct ranked_row *ranked)
{
	const size_t limit = build->analyzer->limits.thread_rows;
	size_t living = 0;

	for (const struct ranked_row *next = ranked; next && next->row; next++)
		living += is_alive(build, next->row);
	return max_u64(limit - min_u64(living, limit), limit / 8);
}

static void add_threads(struct build *build)
{
	struct ranked_row *ranked = tally_rank(build->tally, DELTA_THREAD, thread_busy_ns);
	uint64_t others[THREAD_FIGURES] = {0};
	size_t room[] = {rows_for_finished(build, ranked), build->analyzer->limits.thread_rows};
	size_t count = 0;

	build->draft.failed |= !ranked;
	for (struct ranked_row *next = ranked; next && next->row; next++) {
		struct tally_row *row = next->row;
		size_t *left = &room[is_alive(build, row)];

		row->place = 0;
		if (row->key != THREAD_KEY_OTHERS && *left) {
			--*left;
			row->place = ++count;
			add_thread(build, row);
		} else {
			thread_fold(others, row->figures);
			others[THREAD_COUNT] += row->key != THREAD_KEY_OTHERS &&
						!row->figures[THREAD_COUNT] &&
						!row->figures[THREAD_BORN_NS];
		}
	}
	free(ranked);
	if (!others[THREAD_COUNT] && !thread_busy_ns(others))
		return;

	bool native = !(build->analyzer->flags & SNAPSHOT_HAS_SCHEDULER);
	struct thread_row folded = {
		.native = native,
		.state = THREAD_UNKNOWN,
		.strip = draft_add_strip(&build->draft),
		.folded = max_u64(others[THREAD_COUNT], 1),
		.run_ns = native ? FIGURE_NONE : others[THREAD_RUN_NS],
		.foreign_ns = native ? FIGURE_NONE : others[THREAD_FOREIGN_NS],
		.span_ns = others[THREAD_SPAN_NS] ? others[THREAD_SPAN_NS] : FIGURE_NONE,
		.born_ns = build->draft.head.start_ns,
		.finished_ns = build->draft.head.end_ns,
	};

	draft_add_row(&build->draft, SNAPSHOT_THREADS, &folded);
}

/* A disabled capability still finishes what it was doing, and may take part in a collection. */
static uint64_t cap_period_ns(const struct snapshot *head, const struct cap *cap,
			      const uint64_t *figures)
{
	uint64_t gone_ns = max_u64(head->start_ns, cap->added_ns) + figures[CAP_OFF_NS];

	if (gone_ns >= head->end_ns)
		return 0;
	return max_u64(head->end_ns - gone_ns, min_u64(figures[CAP_RUN_NS] + figures[CAP_GC_NS],
						       head->end_ns - head->start_ns));
}

static void add_cap(struct build *build, struct tally_row *row)
{
	const struct cap *state = caps_at(build->analyzer, row->key + 1);
	struct cap_row cap = {
		.number = row->key,
		.disabled = state->disabled,
		.strip = strip_for(build, row),
		.period_ns = cap_period_ns(&build->draft.head, state, row->figures),
	};

	figure_set_copy_counted(&cap_figure_set, &cap, row->figures);
	if (!(build->analyzer->flags & SNAPSHOT_HAS_SCHEDULER))
		cap.run_ns = FIGURE_NONE;
	draft_add_row(&build->draft, SNAPSHOT_CAPS, &cap);
}

static struct text_ref add_name(struct build *build, enum delta_kind kind, uint64_t key)
{
	return draft_add_text(&build->draft,
			      analyzer_describe_key(build->analyzer, kind, key).name);
}

static void add_counter(struct build *build, struct tally_row *row)
{
	const uint64_t *figures = row->figures;
	struct counter_row counter = {
		.name = add_name(build, DELTA_COUNTER, row->key),
		.last = counter_last(figures),
		.min = counter_min(figures),
		.max = counter_max(figures),
		.places = analyzer_describe_key(build->analyzer, DELTA_COUNTER, row->key).places,
	};

	figure_set_copy_counted(&counter_figure_set, &counter, figures);
	if (row->place <= ROWS_WITH_STRIPS)
		counter.strip = draft_add_levels(&build->draft);
	draft_add_row(&build->draft, SNAPSHOT_COUNTERS, &counter);
}

static void add_mark(struct build *build, struct tally_row *row)
{
	struct mark_row mark = {
		.name = add_name(build, DELTA_MARK, row->key),
		.strip = strip_for(build, row),
	};

	figure_set_copy_counted(&mark_figure_set, &mark, row->figures);
	draft_add_row(&build->draft, SNAPSHOT_MARKS, &mark);
}

/* Fetches into the processor's cache what the rows after this one will need. */
static ALWAYS_INLINE void prefetch_span(const struct build *build, const struct ranked_row *ranked)
{
	const struct buffer *labels = &build->analyzer->labels.by_index;

	__builtin_prefetch(&BUFFER_ITEMS(labels, struct name *)[ranked[2 * PREFETCH_ROWS].key]);
	label_prefetch(labels_at(build->analyzer, ranked[PREFETCH_ROWS].key));
	prefetch_bytes(ranked[PREFETCH_ROWS].row,
		       sizeof(struct tally_row) + sizeof(uint64_t[SPAN_FIGURES]));
}

static void add_rows(struct build *build, enum delta_kind kind,
		     uint64_t (*weigh)(const uint64_t *figures),
		     void (*add)(struct build *build, struct tally_row *row))
{
	struct ranked_row *ranked = tally_rank(build->tally, kind, weigh);

	build->draft.failed |= !ranked;
	for (size_t i = 0; ranked && ranked[i].row; i++) {
		if (kind == DELTA_SPAN && i + 2 * PREFETCH_ROWS < build->tally->rows[kind].count)
			prefetch_span(build, &ranked[i]);
		ranked[i].row->place = i + 1;
		add(build, ranked[i].row);
	}
	free(ranked);
}

static void set_gc(struct build *build)
{
	struct gc_figures *gc = &build->draft.head.gc;
	struct tally_row *row = map_get(&build->tally->rows[DELTA_RUN], 0);

	draft_add_pauses(&build->draft, row ? &row->histogram : &(struct histogram){0});
	gc->strip = draft_add_strip(&build->draft);
	for (size_t i = 0; i < SNAPSHOT_GENERATIONS; i++) {
		figure_set_copy_counted(&generation_figure_set, &gc->generations[i],
					figures_of(build, DELTA_GENERATION, i));
		gc->count += gc->generations[i].count;
		gc->total_ns += gc->generations[i].total_ns;
	}
	if (!build->analyzer->has_gc_stats && build->analyzer->stopped_ns) {
		/* Before GHC 7.6, a pause ends and nothing says which capability has led it. */
		gc->count = gc->pause_count;
		gc->total_ns = gc->stopped_ns;
	}

	uint64_t traced_ns = snapshot_process_ns(&build->draft.head);

	gc->mutator_ns = traced_ns - min_u64(gc->total_ns, traced_ns);
}

/* GHC divides by the mutator's CPU time. The nearest in a log is the capabilities' running time. */
static uint64_t allocation_rate(const struct build *build, uint64_t bytes)
{
	const struct tally_row *row;
	uint64_t run_ns = 0;

	for (size_t at = 0; (row = map_next(&build->tally->rows[DELTA_CAP], &at));)
		run_ns += row->figures[CAP_RUN_NS];
	if (!run_ns || !build->analyzer->has_gc_stats)
		return FIGURE_NONE;

	unsigned __int128 rate = (unsigned __int128)bytes * NS_PER_S / run_ns;

	return rate < FIGURE_NONE ? (uint64_t)rate : FIGURE_NONE;
}

static void set_heap(struct build *build)
{
	struct heap_figures *heap = &build->draft.head.heap;

	heap->allocation_rate = allocation_rate(build, heap->allocated_bytes);
	if (!build->analyzer->has_gc_stats)
		heap->allocated_bytes = heap->copied_bytes = FIGURE_NONE;
	if (!heap->live_samples)
		heap->max_live_bytes = heap->max_slop_bytes = FIGURE_NONE;
	heap->max_size_bytes = unless_zero(heap->max_size_bytes);
	heap->live_bytes = unless_zero(build->analyzer->live_bytes);
	heap->size_bytes = unless_zero(build->analyzer->size_bytes);
	heap->allocated_strip = draft_add_strip(&build->draft);
}

static void set_head(struct build *build, const uint64_t *run)
{
	const struct analyzer *analyzer = build->analyzer;
	struct draft *draft = &build->draft;
	struct snapshot *head = &draft->head;
	uint64_t period_ns = head->end_ns - head->start_ns;

	head->flags = analyzer->flags & (run[RUN_LOSSES] ? ~0u : ~(unsigned)SNAPSHOT_DAMAGED);
	head->flags |= run[RUN_LOSSES] ? SNAPSHOT_GAPS : 0;
	head->pid = analyzer->pid;
	head->slow_ns = analyzer->opts.slow_ns;
	head->program = draft_add_text(draft, analyzer->program);
	head->command = draft_add_words(draft, analyzer->arguments);
	head->rts = draft_add_text(draft, analyzer->rts);
	head->setup = about_setup(analyzer);
	head->unix_ns_at_zero = analyzer->unix_ns_at_zero;
	for_each_run_set (set)
		figure_set_copy_counted(set, head, run);
	gauges_check_cpu_time(head, run);
	head->outside_spans_ns =
		period_ns - min_u64(period_ns, head->paused_ns + run[RUN_IN_SPANS_NS]);
	head->lost_strip = draft_add_strip(draft);
	head->rest_strip = draft_add_strip(draft);
	about_add_notice_rows(draft, analyzer);

	char idle[IDLE_TRIGGER_TEXT_MAX];

	for (size_t cursor = 0; analyzer_next_idle_trigger(analyzer, &cursor, idle);) {
		const struct notice_row notice = {draft_add_text(draft, strview_of(idle)),
						  NOTICE_OF_ALL};

		draft_add_row(draft, SNAPSHOT_NOTICES, &notice);
	}
}

static void add_stacks(struct build *build)
{
	struct stack_tally gathered = {PROCESS_STACKS_MAX};

	draft_gather_tally(&build->draft, &build->tally->stacks, &gathered);
	draft_set_process_stacks(&build->draft, &gathered);
}

static int build_snapshot(struct build *build, const struct period *period, size_t bucket_limit,
			  struct snapshot **out)
{
	const uint64_t *run = figures_of(build, DELTA_RUN, 0);

	build->draft.head.end_ns = build->analyzer->now_ns;
	build->draft.frames = analyzer_frame_source(build->analyzer);

	size_t first = period ? strips_lay_out(&build->draft, period, bucket_limit) : 0;

	set_head(build, run);
	set_gc(build);
	set_heap(build);
	causes_find_open(&build->draft, build->analyzer, &build->slow);
	draft_expect_spans(&build->draft, build->tally->rows[DELTA_SPAN].count);
	add_rows(build, DELTA_SPAN, span_total_ns, add_span);
	map_finish(&build->slow.oldest_open);
	causes_add_waits(&build->draft, build->analyzer, build->tally);
	causes_add_stalls(&build->draft, build->analyzer);
	add_threads(build);
	groups_add_rows(&build->draft, build->analyzer);
	dump_add_rows(&build->draft, build->analyzer);
	if (!build->analyzer->opts.matching_only) {
		deadlocks_add_rows(&build->draft, build->analyzer);
		black_holes_add_rows(&build->draft, build->analyzer);
	}
	add_stacks(build);
	add_rows(build, DELTA_CAP, NULL, add_cap);
	add_rows(build, DELTA_COUNTER, NULL, add_counter);
	add_rows(build, DELTA_MARK, NULL, add_mark);
	if (!build->analyzer->offence) {
		trends_add_rows(&build->draft, build->analyzer);
		growth_add_rows(&build->draft, build->analyzer);
	}
	if (period && draft_is_sound(&build->draft))
		strips_fill(&build->draft, build->tally, period, first);
	return draft_seal(&build->draft, out);
}

/* The draft is empty, so the offence's tables keep their offsets, and its references stay valid. */
static void start_from_offence(struct draft *draft, const struct snapshot *offence)
{
	for (enum snapshot_table table = 0; table < SNAPSHOT_TABLES; table++) {
		if (snapshot_count(offence, table))
			buffer_append(&draft->tables[table], snapshot_rows(offence, table),
				      snapshot_count(offence, table) * snapshot_row_size(table));
	}
	draft->head.offender = offence->offender;
	draft->head.profile = offence->profile;
	draft->head.offenders_skipped = offence->offenders_skipped;
	draft->head.flight_bytes = offence->flight_bytes;
	draft->head.flight_ns = offence->flight_ns;
}

int snapshot_of_period(struct analyzer *analyzer, const struct period *period,
		       struct strview subject, struct snapshot **out)
{
	struct tally tally = {.thread_limit = analyzer->limits.thread_rows,
			      .stacks = {analyzer->limits.stacks}};
	struct build build = {.analyzer = analyzer, .tally = &tally, .slow = {&period->slowest}};

	if (analyzer->offence)
		start_from_offence(&build.draft, analyzer->offence);
	for (size_t i = 0; i < period_bucket_count(period); i++)
		build.draft.failed |= tally_add(&tally, &period_bucket(period, i)->deltas) != 0;
	build.draft.head.start_ns = period_bucket(period, 0)->start_ns;
	build.draft.head.subject = draft_add_text(&build.draft, subject);

	int err = build_snapshot(&build, period, SIZE_MAX, out);

	tally_finish(&tally);
	return err;
}

int snapshot_of_totals(struct analyzer *analyzer, const struct period *history, uint64_t since_ns,
		       struct snapshot **out)
{
	struct build build = {.analyzer = analyzer,
			      .tally = &analyzer->totals,
			      .slow = {&analyzer->slowest,
				       history && history->rolling ? history : NULL, since_ns}};

	build.draft.head.start_ns = analyzer->start_ns;
	return build_snapshot(&build, history,
			      history && history->rolling ? VIEW_BUCKETS : SIZE_MAX, out);
}
