#include "analyzer/threads/wait_habits.h"

#include "analyzer/threads/waits.h"

static void add_waits(const struct analyzer *analyzer, struct wait_habit *habit,
		      struct wait_key key, const uint64_t *figures)
{
	habit->longest_wait_ns = max_u64(habit->longest_wait_ns, figures[WAIT_MAX_NS]);
	if (key.reason == WAIT_REASON_TIMER) {
		habit->timer_waits += figures[WAIT_COUNT];
	} else if (key.reason == WAIT_REASON_IO) {
		habit->io_waits += figures[WAIT_COUNT];
	} else if (key.waker != WAKER_UNKNOWN && key.reason != WAIT_REASON_BLACK_HOLE) {
		habit->program_waits += figures[WAIT_COUNT];
		if (key.waker >= WAKER_NAMED && figures[WAIT_MAX_NS] > habit->releaser_ns) {
			habit->releaser =
				names_at(&analyzer->waits.wakers, key.waker - WAKER_NAMED);
			habit->releaser_ns = figures[WAIT_MAX_NS];
		}
	}
}

struct wait_habit *wait_habits_create(const struct analyzer *analyzer)
{
	struct wait_habit *habits = calloc(names_count(&analyzer->labels) + 1, sizeof(*habits));
	const struct tally_row *row;

	if (!habits)
		return NULL;
	for (size_t at = 0; (row = map_next(&analyzer->totals.rows[DELTA_SPAN], &at));) {
		habits[row->key].ended = row->figures[SPAN_COUNT];
		habits[row->key].longest_span_ns = row->figures[SPAN_MAX_NS];
	}
	for (size_t at = 0; (row = map_next(&analyzer->totals.rows[DELTA_WAIT], &at));) {
		const struct wait_key key = wait_key_unpack(row->key);

		if (key.label)
			add_waits(analyzer, &habits[key.label - 1], key, row->figures);
	}
	return habits;
}
