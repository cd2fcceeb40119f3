#include "analyzer/spans/charges.h"

#include "analyzer/history/distribute.h"
#include "analyzer/threads/recent.h"
#include "analyzer/threads/stalls.h"

#define PREFETCH_LABELS 16

void charge_notable(struct analyzer *analyzer, const struct span *span)
{
	const struct traced_thread *thread = span->thread;

	if (thread->unknown_thread || thread->is_stand_in || span->was_stopped_elsewhere)
		return;
	recent_add_span(analyzer, span);
	if (thread->state == THREAD_RUNNING && !thread->native && is_long_turn(analyzer, thread))
		stalls_on_span_end(analyzer, span);
}

void spans_settle(struct analyzer *analyzer)
{
	if (analyzer->opts.matching_only)
		return;
	for (struct cds_list_head *link = analyzer->spans.next; link != &analyzer->spans;
	     link = link->next) {
		struct span *span = container_of(link, struct span, by_age);

		span_settle(analyzer, span, false);
		if (span->thread->native)
			thread_touch(analyzer, span->thread);
	}
}

/* Labels stay in the interval while they hold the totals, so the last ones are new to the totals.
 */
static void bring_up_totals(struct analyzer *analyzer)
{
	struct label **labels = BUFFER_ITEMS(&analyzer->labels_in_interval, struct label *);
	const size_t count = BUFFER_COUNT(&analyzer->labels_in_interval, struct label *);
	struct map *rows = &analyzer->totals.rows[DELTA_SPAN];
	struct span *span;

	cds_list_for_each_entry (span, &analyzer->spans, by_age)
		label_change_open(analyzer, span->label, false, 0, false);
	for (size_t i = rows->count; i < count && !analyzer->error; i++) {
		struct label *label = labels[i];

		if (i && i + PREFETCH_LABELS < count)
			__builtin_prefetch(map_home(rows, labels[i + PREFETCH_LABELS]->name.index),
					   1);
		label->row.key = label->name.index;
		label->row.figures = label->figures;
		if (!map_put(rows, label->row.key, &label->row))
			analyzer->error = -ENOMEM;
	}
}

void spans_separate_totals(struct analyzer *analyzer)
{
	struct label **labels = BUFFER_ITEMS(&analyzer->labels_in_interval, struct label *);

	if (!analyzer->labels_hold_totals)
		return;
	for (size_t i = 0; i < analyzer->totals.rows[DELTA_SPAN].count; i++) {
		if (!analyzer_got(analyzer, tally_add_row(&analyzer->totals, DELTA_SPAN,
							  labels[i]->row.key))) {
			map_finish(&analyzer->totals.rows[DELTA_SPAN]);
			break;
		}
	}
	analyzer->labels_hold_totals = false;
	spans_drain(analyzer);
	deltas_distribute(analyzer);
}

void spans_drain(struct analyzer *analyzer)
{
	struct label **labels = BUFFER_ITEMS(&analyzer->labels_in_interval, struct label *);
	size_t kept = 0;

	spans_settle(analyzer);
	if (analyzer->span_count)
		analyzer->run[RUN_IN_SPANS_NS] += analyzer->now_ns - analyzer->in_spans_mark_ns;
	analyzer->in_spans_mark_ns = analyzer->now_ns;
	if (analyzer->labels_hold_totals) {
		bring_up_totals(analyzer);
		return;
	}
	for (size_t i = 0; i < BUFFER_COUNT(&analyzer->labels_in_interval, struct label *); i++) {
		struct label *label = labels[i];

		label_change_open(analyzer, label, false, 0, false);
		label->slow_from_ns = 0; /* a bucket or a period may start here */
		label->counted -= label->figures[SPAN_COUNT];
		delta_drain(&analyzer->deltas, DELTA_SPAN, label->name.index, label->figures,
			    (struct strview){0}, &label->row.histogram);
		label->in_interval = label->open[false] || label->open[true];
		if (label->in_interval)
			labels[kept++] = label;
		deltas_distribute_if_many(analyzer);
	}
	analyzer->labels_in_interval.size = kept * sizeof(*labels);
}
