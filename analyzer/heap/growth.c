#include "analyzer/heap/growth.h"

#include <stdlib.h>

#include "analyzer/state.h"
#include "snapshot/trend_fit.h"

#define SHORTEST_HASH 16
#define BANDS_PICKED 32 /* by growth, and as many again by size */

static struct band *band_at(const struct heap_profile *heap, size_t number)
{
	return (struct band *)names_at(&heap->bands, number);
}

static void coarsen(struct heap_profile *heap)
{
	for (size_t i = 0; i < BAND_CELLS; i++)
		heap->cell_times[i] =
			2 * i < BAND_CELLS ? heap->cell_times[2 * i] + heap->cell_times[2 * i + 1]
					   : 0;
	for (size_t number = 0; number < names_count(&heap->bands); number++) {
		float *cells = band_at(heap, number)->cells;

		for (size_t i = 0; i < BAND_CELLS; i++)
			cells[i] = 2 * i < BAND_CELLS ? cells[2 * i] + cells[2 * i + 1] : 0;
	}
	heap->samples_per_cell *= 2;
}

void growth_add(struct heap_profile *heap, const struct heap_sample *sample)
{
	if (heap->sample_count / heap->samples_per_cell == BAND_CELLS)
		coarsen(heap);

	size_t cell = heap->sample_count++ / heap->samples_per_cell;
	bool is_first = heap->sample_count == 1;

	if (is_first)
		heap->first_ns = sample->time_ns;
	heap->latest_ns = max_u64(heap->latest_ns, sample->time_ns);
	heap->cell_times[cell] += (double)heap->latest_ns;
	heap->picked.size = 0;
	for (size_t i = 0; i < sample->count; i++) {
		struct band *band = band_at(heap, sample->values[i].band);
		uint64_t bytes = sample->values[i].bytes;

		if (is_first)
			band->first_bytes = bytes;
		band->seen_in = heap->sample_count;
		band->latest_bytes = bytes;
		band->peak_bytes = max_u64(band->peak_bytes, bytes);
		band->cells[cell] += (float)bytes;
	}
}

/* Fills `row`, except for its names. Returns how many points there are. */
static size_t fit_trend(const struct heap_profile *heap, const struct band *band,
			struct trend_row *row, struct trend_point *points)
{
	size_t count = 0;

	for (size_t left = heap->sample_count; left; count++) {
		size_t samples = min_u64(left, heap->samples_per_cell);

		points[count] = (struct trend_point){heap->cell_times[count] / (double)samples,
						     band->cells[count] / (double)samples};
		left -= samples;
	}
	*row = (struct trend_row){
		.kind = TREND_BAND,
		.start_ns = heap->first_ns,
		.end_ns = heap->latest_ns,
		.first = (double)band->first_bytes,
		.latest = band->seen_in == heap->sample_count ? (double)band->latest_bytes : 0,
		.peak = (double)band->peak_bytes,
	};
	trend_fit(row, points, count);
	return count;
}

/* The first BANDS_PICKED bands in some order. */
struct band_ranking {
	int (*compare)(const void *a, const void *b);
	size_t count;
	struct candidate {
		struct trend_row row;
		uint32_t band;
	} best[BANDS_PICKED + 1];
};

static void ranking_add(struct band_ranking *ranking, const struct candidate *candidate)
{
	size_t at = ranking->count;

	for (; at && ranking->compare(candidate, &ranking->best[at - 1]) < 0; at--)
		ranking->best[at] = ranking->best[at - 1];
	ranking->best[at] = *candidate;
	ranking->count = min_u64(ranking->count + 1, BANDS_PICKED);
}

static void pick(struct heap_profile *heap)
{
	struct band_ranking by_growth = {trend_compare}, by_size = {trend_compare_peaks};
	struct trend_point points[BAND_CELLS];

	for (struct candidate candidate = {0}; candidate.band < names_count(&heap->bands);
	     candidate.band++) {
		if (!band_at(heap, candidate.band)->seen_in)
			continue;
		fit_trend(heap, band_at(heap, candidate.band), &candidate.row, points);
		ranking_add(&by_growth, &candidate);
		ranking_add(&by_size, &candidate);
	}
	qsort(by_size.best, by_size.count, sizeof(*by_size.best), trend_compare);
	for (size_t i = 0; i < by_growth.count; i++)
		buffer_append(&heap->picked, &by_growth.best[i].band, sizeof(uint32_t));
	for (size_t i = 0; i < by_size.count; i++) {
		size_t at = 0;

		while (at < by_growth.count && by_growth.best[at].band != by_size.best[i].band)
			at++;
		if (at == by_growth.count)
			buffer_append(&heap->picked, &by_size.best[i].band, sizeof(uint32_t));
	}
}

/* -hT names a constructor as package-1.0-HASH:Module.Name, and the hash differs between builds. */
static struct strview without_hash(struct strview name, struct buffer *copy)
{
	const char *colon = name.size ? memchr(name.bytes, ':', name.size) : NULL;
	const char *dash = colon ? memrchr(name.bytes, '-', colon - name.bytes) : NULL;

	if (!dash || colon - dash < SHORTEST_HASH || dash == name.bytes || dash[-1] < '0' ||
	    dash[-1] > '9')
		return name;
	copy->size = 0;
	buffer_append(copy, name.bytes, dash - name.bytes);
	buffer_append(copy, colon, name.bytes + name.size - colon);
	return copy->failed ? name : (struct strview){(const char *)copy->bytes, copy->size};
}

void growth_add_rows(struct draft *draft, struct analyzer *analyzer)
{
	struct heap_profile *heap = &analyzer->heap;
	struct trend_point points[BAND_CELLS];
	struct trend_row row;

	draft->head.profile = (struct profile_figures){heap_breakdown(analyzer), heap->sample_count,
						       heap_band_count(analyzer)};
	if (heap->sample_count && !heap->picked.size)
		pick(heap);
	draft->failed |= heap->picked.failed;
	for (size_t i = 0; i < BUFFER_COUNT(&heap->picked, uint32_t); i++) {
		uint32_t band = BUFFER_ITEMS(&heap->picked, uint32_t)[i];
		struct heap_band_text text = heap_band_describe(analyzer, band);

		trend_sketch(&row, points, fit_trend(heap, band_at(heap, band), &row, points));
		row.name = draft_add_text(
			draft, text.stack.size   ? text.stack
			       : text.table.size ? text.table
						 : without_hash(text.name, &heap->stack_text));
		row.band = band;
		row.module = draft_add_text(draft, text.module);
		row.place = draft_add_text(draft, text.place);
		draft_add_row(draft, SNAPSHOT_BANDS, &row);
	}
}
