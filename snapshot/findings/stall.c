#include "snapshot/findings/rules.h"

static bool is_alike(const struct snapshot *snapshot, const struct stall_row *a,
		     const struct stall_row *b)
{
	return same_text(snapshot, a->span, b->span) &&
	       (*snapshot_text(snapshot, a->span) ||
		same_text(snapshot, a->thread_label, b->thread_label));
}

/* One for each place. The first row of a place is the one that still lasts, or else the longest. */
void find_stalls(const struct snapshot *snapshot, struct ranking *rankings)
{
	const struct stall_row *rows = snapshot_rows(snapshot, SNAPSHOT_STALLS);
	const size_t count = min_u64(snapshot_count(snapshot, SNAPSHOT_STALLS), STALLS_KEPT);

	for (size_t i = 0; i < count; i++) {
		struct symptom symptom = {SYMPTOM_STALL, rows[i].duration_ns, .stall = &rows[i]};
		bool is_first = true;

		for (size_t j = 0; j < count; j++) {
			if (j != i && is_alike(snapshot, &rows[i], &rows[j])) {
				is_first &= j > i;
				symptom.alike++;
			}
		}
		if (is_first)
			symptom_offer(snapshot, rankings, symptom);
	}
}
