/* For each row of waits, the longest in each cell of time, and the thread that ended it. */
#include <stdlib.h>

#include "report/html/cells.h"
#include "report/html/part.h"

#define ROWS_WRITTEN 100

struct long_wait {
	uint64_t end_ns, length_ns;
	uint64_t thread, waker; /* their keys in the threads' table; the latter plus 1, or 0 */
};

struct waits {
	struct part_input input;
	struct map by_key; /* of struct cells; the analyzer has a limit on keys */
	bool failed;
};

static void keep_longer(void *earlier, const void *later)
{
	struct long_wait *a = earlier;
	const struct long_wait *b = later;

	if (b->length_ns > a->length_ns)
		*a = *b;
}

static const struct cell_type type = {sizeof(struct long_wait), 16, keep_longer};

static void on_wait_counted(void *context, uint64_t now_ns, const struct wait_view *wait)
{
	struct waits *waits = context;
	struct cells *cells = map_get(&waits->by_key, wait->key);

	if (now_ns < waits->input.opts->from_ns)
		return;
	if (!cells &&
	    (!(cells = calloc(1, sizeof(*cells))) || !map_put(&waits->by_key, wait->key, cells))) {
		free(cells);
		waits->failed = true;
		return;
	}
	cells_add(cells, &type,
		  &(struct long_wait){
			  now_ns, now_ns - wait->start_ns, thread_key(wait->thread, wait->native),
			  wait->has_waker ? thread_key(wait->waker, wait->native) + 1 : 0});
}

static int waits_write(void *state, struct json *json)
{
	const struct waits *waits = state;
	struct ranked_row *ranked =
		tally_rank(analyzer_totals(waits->input.analyzer), DELTA_WAIT, wait_total_ns);
	int size = ranked && !waits->failed ? 0 : -ENOMEM;

	json_begin(json, "rows", "[");
	for (size_t i = 0; size >= 0 && i < ROWS_WRITTEN && ranked[i].row; i++) {
		const struct cells *cells = map_get(&waits->by_key, ranked[i].row->key);

		json_begin(json, NULL, "{");
		json_figure(json, "key", ranked[i].row->key);
		size = cells_write(json, "packed", cells ?: &(struct cells){0}, &type);
		json_end(json, '}');
	}
	json_end(json, ']');
	free(ranked);
	return size < 0 ? size : 0;
}

static void waits_finish(void *state)
{
	struct waits *waits = state;
	struct cells *cells;

	for (size_t at = 0; (cells = map_next(&waits->by_key, &at)); free(cells))
		buffer_finish(&cells->items);
	map_finish(&waits->by_key);
}

const struct page_part waits_part = {
	.name = "waits",
	.state_size = sizeof(struct waits),
	.finish = waits_finish,
	.observer = {.wait_counted = on_wait_counted},
	.write = waits_write,
};
