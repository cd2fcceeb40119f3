/*
 * The spark counters, for all capabilities and for each, at two resolutions. A row has the time
 * of its cell's last sample, the rise of each counter, and the quartiles of the pool's size.
 */
#include <stdlib.h>

#include "report/html/part.h"
#include "snapshot/histogram.h"

#define CAPS_MAX 256
#define COARSE_CELLS 96
#define FINE_CELLS 2048
#define FINE_CELLS_OF_ALL_CAPS 8192

struct spark_series {
	uint64_t cell_ns, due_ns, sampled_ns, packed_ns;
	uint64_t rises[SPARK_COUNTERS];
	struct histogram pool;
	uint64_t samples, least, most;
	struct buffer packed;
};

struct spark_track {
	struct spark_series levels[2];
	uint64_t pool;
};

struct sparks {
	struct part_input input;
	uint64_t quiet_until_ns;
	struct buffer tracks; /* all, then each capability; empty until there is a spark */
};

static void end_cell(struct spark_series *series)
{
	if (!series->samples)
		return;
	packed_add(&series->packed, series->sampled_ns - series->packed_ns);
	packed_add_all(&series->packed, series->rises, SPARK_COUNTERS);
	packed_add(&series->packed, series->least);
	for (unsigned quarter = 1; quarter <= 4; quarter++)
		packed_add(
			&series->packed,
			max_u64(series->least, histogram_percentile(&series->pool, series->samples,
								    250 * quarter, series->most)));
	histogram_finish(&series->pool);
	*series = (struct spark_series){series->cell_ns, .packed_ns = series->sampled_ns,
					.packed = series->packed};
}

static void add_sample(struct spark_series *series, uint64_t now_ns, const uint64_t *rises,
		       uint64_t pool)
{
	if (now_ns >= series->due_ns) {
		end_cell(series);
		series->due_ns = now_ns - now_ns % series->cell_ns + series->cell_ns;
	}
	for (size_t i = 0; i < SPARK_COUNTERS; i++)
		series->rises[i] += rises[i];
	series->sampled_ns = now_ns;
	series->least = series->samples ? min_u64(series->least, pool) : pool;
	series->most = max_u64(series->most, pool);
	if (histogram_add(&series->pool, pool))
		series->samples++;
	else
		series->packed.failed = true;
}

static void add_to_track(const struct sparks *sparks, struct spark_track *track, size_t fine_cells,
			 uint64_t now_ns, const uint64_t *rises)
{
	const struct page_opts *opts = sparks->input.opts;
	uint64_t run_ns = max_u64(opts->last_ns, now_ns) - min_u64(opts->first_ns, now_ns);

	for (size_t i = 0; i < ARRAY_SIZE(track->levels); i++) {
		if (!track->levels[i].cell_ns)
			track->levels[i].cell_ns = run_ns / (i ? fine_cells : COARSE_CELLS) + 1;
		add_sample(&track->levels[i], now_ns, rises, track->pool);
	}
}

static void on_counted(void *context, uint64_t now_ns, const struct spark_view *view)
{
	struct sparks *sparks = context;
	uint64_t any = view->pool;

	if (view->cap >= CAPS_MAX)
		return;
	for (size_t i = 0; i < SPARK_COUNTERS; i++)
		any |= view->rises[i];
	if (!any && !sparks->tracks.size) {
		sparks->quiet_until_ns = now_ns;
		return;
	}

	struct spark_track *all = buffer_extend_to(&sparks->tracks, (view->cap + 2) * sizeof(*all));

	if (!all)
		return;

	struct spark_track *own = all + 1 + view->cap;

	all->pool += view->pool - own->pool;
	own->pool = view->pool;
	if (now_ns < sparks->input.opts->from_ns)
		return;
	add_to_track(sparks, all, FINE_CELLS, now_ns, view->rises);
	add_to_track(
		sparks, own,
		FINE_CELLS_OF_ALL_CAPS /
			max_u64(min_u64(analyzer_cap_limit(sparks->input.analyzer) + 1, CAPS_MAX),
				4),
		now_ns, view->rises);
}

static int sparks_write(void *state, struct json *json)
{
	struct sparks *sparks = state;
	bool failed = sparks->tracks.failed;

	json_figure(json, "since", max_u64(sparks->quiet_until_ns, sparks->input.opts->first_ns));
	json_begin(json, "tracks", "[");
	buffer_for_each (struct spark_track, track, &sparks->tracks) {
		struct spark_series *levels = track->levels;

		end_cell(&levels[0]);
		end_cell(&levels[1]);
		json_begin(json, NULL, "{");
		json_figure(json, "fineCell", levels[1].cell_ns);
		failed |= json_packed_finish(json, "coarse", &levels[0].packed);
		failed |= json_packed_finish(json, "fine", &levels[1].packed);
		json_end(json, '}');
	}
	json_end(json, ']');
	return failed ? -ENOMEM : 0;
}

static void sparks_finish(void *state)
{
	struct sparks *sparks = state;

	buffer_for_each (struct spark_track, track, &sparks->tracks) {
		for (size_t level = 0; level < ARRAY_SIZE(track->levels); level++) {
			histogram_finish(&track->levels[level].pool);
			buffer_finish(&track->levels[level].packed);
		}
	}
	buffer_finish(&sparks->tracks);
}

const struct page_part sparks_part = {
	.name = "sparks",
	.state_size = sizeof(struct sparks),
	.finish = sparks_finish,
	.observer = {.sparks_counted = on_counted},
	.write = sparks_write,
};
