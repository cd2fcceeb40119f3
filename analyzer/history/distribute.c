#include "analyzer/history/distribute.h"

void deltas_distribute(struct analyzer *analyzer)
{
	struct cds_list_head *head = &analyzer->periods;

	if (analyzer->deltas.failed) {
		analyzer->error = -ENOMEM;
	} else {
		analyzer_check(analyzer, tally_add(&analyzer->totals, &analyzer->deltas));
		for (struct cds_list_head *link = head->next; link != head; link = link->next)
			analyzer_check(analyzer, period_add(container_of(link, struct period, link),
							    &analyzer->deltas));
	}
	analyzer->deltas.size = 0;
}
