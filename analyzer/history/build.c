#include "analyzer/history/build.h"

#include <stdlib.h>

#include "analyzer/gauges.h"
#include "analyzer/gc/gc.h"
#include "analyzer/heap/growth.h"
#include "analyzer/history/causes.h"
#include "analyzer/history/strips.h"
#include "analyzer/spans/labels.h"
#include "analyzer/threads/threads.h"
#include "snapshot/figure.h"

#define VIEW_BUCKETS 200
#define PREFETCH_ROWS 16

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

static void add_span(struct build *build, struct tally_row *row)
{
	const struct names *labels = &build->analyzer->labels;
	const struct label *label = (struct label *)names_at(labels, row->key);
	const uint64_t *figures = row->figures;
	struct span_row span = {
		.name = draft_add_text(&build->draft, label->name.text),
		.category = draft_add_text(&build->draft, label->name.category),
		.folded = &label->name == labels->overflow ? labels->folded.count : 0,
		.strip = strip_for(build, row),
		.count = figures[SPAN_COUNT],
		.total_ns = figures[SPAN_TOTAL_NS],
		.self_ns = label->has_threads ? figures[SPAN_SELF_NS] : FIGURE_NONE,
		.active_ns = figures[SPAN_ACTIVE_NS],
		.runnable_ns = figures[SPAN_RUNNABLE_NS],
		.gc_ns = figures[SPAN_GC_NS],
		.blocked_ns = figures[SPAN_BLOCKED_NS],
		.durations = histogram_percentiles(&row->histogram, figures[SPAN_MAX_NS]),
		.duration_bins = draft_add_bins(&build->draft, &row->histogram),
		.cache_hits = figures[SPAN_CACHE_HITS],
		.open = label->open[false] + label->open[true],
		.abandoned = figures[SPAN_ABANDONED],
		.unmatched_stops = figures[SPAN_UNMATCHED_STOPS],
	};

	if (!span.total_ns)
		span.self_ns = 0;
	span.run_ns = span.total_ns - span.runnable_ns - span.gc_ns - span.blocked_ns;
	if (!label->has_states)
		span.run_ns = span.runnable_ns = span.gc_ns = span.blocked_ns = FIGURE_NONE;
	if (!build->slow.history || row->place <= ROWS_WITH_STRIPS)
		span.instances =
			causes_add_instances(&build->draft, build->analyzer, &build->slow, label);
	if (label->site) {
		span.file = draft_add_text(&build->draft, label->site->view.file);
		span.line = label->site->view.line;
	}
	draft_add_row(&build->draft, SNAPSHOT_SPANS, &span);
}

static void add_thread(struct build *build, struct tally_row *row)
{
	const struct snapshot *head = &build->draft.head;
	const struct traced_thread *living = map_get(&build->analyzer->threads, row->key);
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
		.span_ns = row->key >> 32 ? figures[THREAD_SPAN_NS] : FIGURE_NONE,
		.born_ns = figures[THREAD_BORN_NS] ? figures[THREAD_BORN_NS] - 1 : head->start_ns,
		.finished_ns = finished ? figures[THREAD_FINISHED_NS] - 1 : head->end_ns,
	};

	draft_add_row(&build->draft, SNAPSHOT_THREADS, &thread);
}

static void add_threads(struct build *build)
{
	struct ranked_row *ranked = tally_rank(build->tally, DELTA_THREAD, thread_busy_ns);
	uint64_t others[THREAD_FIGURES] = {0};
	size_t count = 0;

	build->draft.failed |= !ranked;
	for (struct ranked_row *next = ranked; next && next->row; next++) {
		struct tally_row *row = next->row;

		row->place = 0;
		if (row->key != THREAD_KEY_OTHERS && count < build->analyzer->limits.thread_rows) {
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
	bool scheduled = build->analyzer->flags & SNAPSHOT_HAS_SCHEDULER;
	const struct cap *state = caps_at(build->analyzer, row->key + 1);
	struct cap_row cap = {
		.number = row->key,
		.disabled = state->disabled,
		.strip = strip_for(build, row),
		.period_ns = cap_period_ns(&build->draft.head, state, row->figures),
		.run_ns = scheduled ? row->figures[CAP_RUN_NS] : FIGURE_NONE,
		.gc_ns = row->figures[CAP_GC_NS],
		.allocated_bytes = row->figures[CAP_ALLOCATED],
	};

	draft_add_row(&build->draft, SNAPSHOT_CAPS, &cap);
}

static struct text_ref gauge_name(struct build *build, enum gauge_kind kind, uint64_t index)
{
	return draft_add_text(&build->draft, names_at(&build->analyzer->gauges[kind], index)->text);
}

static void add_counter(struct build *build, struct tally_row *row)
{
	const uint64_t *figures = row->figures;
	struct counter_row counter = {
		.name = gauge_name(build, GAUGE_COUNTER, row->key),
		.updates = figures[COUNTER_UPDATES],
		.last = counter_last(figures),
		.min = ~figures[COUNTER_INVERTED_MIN] ^ COUNTER_BIAS,
		.max = figures[COUNTER_MAX] ^ COUNTER_BIAS,
	};

	if (row->place <= ROWS_WITH_STRIPS)
		counter.strip = draft_add_levels(&build->draft);
	draft_add_row(&build->draft, SNAPSHOT_COUNTERS, &counter);
}

static void add_mark(struct build *build, struct tally_row *row)
{
	struct mark_row mark = {
		.name = gauge_name(build, GAUGE_MARK, row->key),
		.strip = strip_for(build, row),
		.count = row->figures[MARK_COUNT],
		.last_ns = row->figures[MARK_LAST_NS],
	};

	draft_add_row(&build->draft, SNAPSHOT_MARKS, &mark);
}

static void add_rows(struct build *build, enum delta_kind kind,
		     uint64_t (*weigh)(const uint64_t *figures),
		     void (*add)(struct build *build, struct tally_row *row))
{
	struct ranked_row *ranked = tally_rank(build->tally, kind, weigh);

	build->draft.failed |= !ranked;
	for (size_t i = 0; ranked && ranked[i].row; i++) {
		if (i + PREFETCH_ROWS < build->tally->rows[kind].count)
			prefetch_bytes(ranked[i + PREFETCH_ROWS].row,
				       sizeof(struct tally_row) +
					       delta_figure_count(kind) * sizeof(uint64_t));
		if (kind == DELTA_SPAN && i + PREFETCH_ROWS / 2 < build->tally->rows[kind].count)
			label_prefetch(names_at(&build->analyzer->labels,
						ranked[i + PREFETCH_ROWS / 2].row->key));
		ranked[i].row->place = i + 1;
		add(build, ranked[i].row);
	}
	free(ranked);
}

static void set_gc(struct build *build, const uint64_t *run)
{
	struct gc_figures *gc = &build->draft.head.gc;
	struct tally_row *row = map_get(&build->tally->rows[DELTA_RUN], 0);

	gc->stopped_ns = run[RUN_STOPPED_NS];
	gc->sync_ns = run[RUN_SYNC_NS];
	gc->pause_count = run[RUN_PAUSES];
	gc->pauses = histogram_percentiles(row ? &row->histogram : &(struct histogram){0},
					   run[RUN_MAX_PAUSE_NS]);
	if (row)
		gc->pause_bins = draft_add_bins(&build->draft, &row->histogram);
	gc->strip = draft_add_strip(&build->draft);
	for (size_t i = 0; i < SNAPSHOT_GENERATIONS; i++) {
		const uint64_t *figures = figures_of(build, DELTA_GENERATION, i);

		gc->generations[i] = (struct generation_figures){
			figures[GENERATION_COUNT], figures[GENERATION_PARALLEL],
			figures[GENERATION_NS], figures[GENERATION_MAX_NS]};
		gc->count += figures[GENERATION_COUNT];
		gc->total_ns += figures[GENERATION_NS];
	}
	if (!build->analyzer->has_gc_stats) {
		/* Before GHC 7.6 nothing says which capability leads. */
		gc->count = gc->pause_count;
		gc->total_ns = gc->stopped_ns;
	}
	gc->nonmoving_syncs =
		(struct phase_figures){run[RUN_NONMOVING_SYNCS], run[RUN_NONMOVING_SYNC_NS],
				       run[RUN_MAX_NONMOVING_SYNC_NS]};
	gc->nonmoving_cycles =
		(struct phase_figures){run[RUN_NONMOVING_CYCLES], run[RUN_NONMOVING_CYCLE_NS],
				       run[RUN_MAX_NONMOVING_CYCLE_NS]};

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

static void set_heap(struct build *build, const uint64_t *run)
{
	const struct analyzer *analyzer = build->analyzer;

	build->draft.head.heap = (struct heap_figures){
		.allocated_bytes = analyzer->has_gc_stats ? run[RUN_ALLOCATED] : FIGURE_NONE,
		.copied_bytes = analyzer->has_gc_stats ? run[RUN_COPIED] : FIGURE_NONE,
		.allocation_rate = allocation_rate(build, run[RUN_ALLOCATED]),
		.max_live_bytes = run[RUN_LIVE_SAMPLES] ? run[RUN_MAX_LIVE] : FIGURE_NONE,
		.live_samples = run[RUN_LIVE_SAMPLES],
		.max_slop_bytes = run[RUN_LIVE_SAMPLES] ? run[RUN_MAX_SLOP] : FIGURE_NONE,
		.max_size_bytes = unless_zero(run[RUN_MAX_SIZE]),
		.live_bytes = unless_zero(analyzer->live_bytes),
		.size_bytes = unless_zero(analyzer->size_bytes),
		.parallel_copied_bytes = run[RUN_PARALLEL_COPIED],
		.balanced_bytes = run[RUN_BALANCED],
		.allocated_strip = draft_add_strip(&build->draft),
	};
	build->draft.head.sparks = (struct spark_figures){
		run[RUN_SPARKS_CREATED],   run[RUN_SPARKS_DUD],       run[RUN_SPARKS_OVERFLOWED],
		run[RUN_SPARKS_CONVERTED], run[RUN_SPARKS_COLLECTED], run[RUN_SPARKS_FIZZLED],
	};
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
	head->program = draft_add_text(draft, analyzer->program);
	head->command = draft_add_words(draft, analyzer->arguments);
	head->rts = draft_add_text(draft, analyzer->rts);
	head->unix_ns_at_zero = analyzer->unix_ns_at_zero;
	head->events = run[RUN_EVENTS];
	head->lost_events = run[RUN_LOST_EVENTS];
	head->lost_bytes = run[RUN_LOST_BYTES];
	head->paused_ns = run[RUN_UNTRACED_NS];
	head->outside_spans_ns =
		period_ns - min_u64(period_ns, head->paused_ns + run[RUN_IN_SPANS_NS]);
	head->late_events = run[RUN_LATE_EVENTS];
	head->lost_strip = draft_add_strip(draft);
	head->rest_strip = draft_add_strip(draft);
	for (size_t i = 0; i < analyzer->notice_count; i++) {
		struct text_ref notice = draft_add_text(draft, analyzer->notices[i]);

		draft_add_row(draft, SNAPSHOT_NOTICES, &notice);
	}
}

static int build_snapshot(struct build *build, const struct period *period, size_t bucket_limit,
			  struct snapshot **out)
{
	const uint64_t *run = figures_of(build, DELTA_RUN, 0);

	build->draft.head.end_ns = build->analyzer->now_ns;

	size_t first = period ? strips_lay_out(&build->draft, period, bucket_limit) : 0;

	set_head(build, run);
	set_gc(build, run);
	set_heap(build, run);
	causes_find_open(&build->draft, build->analyzer, &build->slow);
	add_rows(build, DELTA_SPAN, span_total_ns, add_span);
	map_finish(&build->slow.oldest_open);
	causes_add_waits(&build->draft, build->analyzer, build->tally);
	add_threads(build);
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

/* An empty draft takes the offence's tables as they are, so that its references hold. */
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
	struct tally tally = {.thread_limit = analyzer->limits.thread_rows};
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

int snapshot_of_totals(struct analyzer *analyzer, const struct period *history,
		       struct snapshot **out)
{
	struct build build = {
		.analyzer = analyzer,
		.tally = &analyzer->totals,
		.slow = {&analyzer->slowest, history && history->rolling ? history : NULL}};

	build.draft.head.start_ns = analyzer->start_ns;
	return build_snapshot(&build, history,
			      history && history->rolling ? VIEW_BUCKETS : SIZE_MAX, out);
}
