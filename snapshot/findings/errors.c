#include "snapshot/findings/rules.h"

#define BURST_LEAST_ERRORS 10

void find_errors(const struct snapshot *snapshot, struct ranking *rankings)
{
	snapshot_for_each (struct span_row, span, snapshot, SNAPSHOT_SPANS) {
		if (span->burst_errors >= BURST_LEAST_ERRORS && span->burst_errors != FIGURE_NONE)
			symptom_offer(snapshot, rankings,
				      (struct symptom){SYMPTOM_ERRORS, span->burst_errors, span});
	}
}
