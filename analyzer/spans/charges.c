#include "analyzer/spans/charges.h"

#include "analyzer/history/distribute.h"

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

void spans_drain(struct analyzer *analyzer)
{
	struct label **labels = BUFFER_ITEMS(&analyzer->labels_in_interval, struct label *);
	size_t kept = 0;

	spans_settle(analyzer);
	if (analyzer->span_count)
		analyzer->run[RUN_IN_SPANS_NS] += analyzer->now_ns - analyzer->in_spans_mark_ns;
	analyzer->in_spans_mark_ns = analyzer->now_ns;
	for (size_t i = 0; i < BUFFER_COUNT(&analyzer->labels_in_interval, struct label *); i++) {
		struct label *label = labels[i];

		label_change_open(analyzer, label, false, 0, false);
		label->slow_from_ns = 0; /* a bucket or a period may start here */
		delta_drain(&analyzer->deltas, DELTA_SPAN, label->name.index, label->figures,
			    (struct strview){0}, &label->durations);
		label->in_interval = label->open[false] || label->open[true];
		if (label->in_interval)
			labels[kept++] = label;
		deltas_distribute_if_many(analyzer);
	}
	analyzer->labels_in_interval.size = kept * sizeof(*labels);
}
