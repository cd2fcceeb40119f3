#include "report/html/heap/censuses.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

#define PIECE_BYTES 65536
#define ROUNDING 1e-12 /* of a mean's square: a smaller variance is rounding error */

void censuses_add(struct censuses *censuses, const struct heap_sample *sample)
{
	uint8_t *start = buffer_reserve(&censuses->entry, (2 * sample->count + 1) * VARINT_MAX);

	if (!start) {
		censuses->spool.error = -ENOMEM;
		return;
	}
	censuses->latest_ns = max_u64(censuses->latest_ns, sample->time_ns);
	if (!censuses->count++)
		censuses->first_ns = sample->time_ns;

	uint8_t *at = varint_put(start, censuses->latest_ns);

	for (size_t i = 0; i < sample->count; i++)
		at = varint_put(varint_put(at, sample->values[i].band), sample->values[i].bytes);
	spool_add(&censuses->spool, (struct strview){0},
		  (struct strview){(char *)start, at - start});
}

void censuses_finish(struct censuses *censuses)
{
	spool_finish(&censuses->spool);
	buffer_finish(&censuses->entry);
}

int censuses_replay(struct censuses *censuses, census_taker *take, void *context)
{
	struct spool_reader reader = {&censuses->spool, 0, spool_size(&censuses->spool),
				      PIECE_BYTES};
	struct heap_sample sample = {censuses->first_ns};
	uint64_t before_ns = censuses->first_ns;
	struct buffer values = {0};

	for (bool more = true; more && !values.failed;) {
		struct strview entry;

		more = spool_read(&reader, &entry);

		const uint8_t *at = more ? (const uint8_t *)entry.bytes : NULL;
		uint64_t next_ns = more ? varint_take(&at) : sample.time_ns;

		if (sample.count)
			take(context, &sample, fmax((double)(next_ns - before_ns) / 2, 1));
		values.size = 0;
		while (more && at < (const uint8_t *)entry.bytes + entry.size) {
			struct heap_value value = {varint_take(&at)};

			value.bytes = varint_take(&at);
			buffer_append(&values, &value, sizeof(value));
		}
		before_ns = sample.time_ns;
		sample = (struct heap_sample){next_ns, BUFFER_ITEMS(&values, struct heap_value),
					      BUFFER_COUNT(&values, struct heap_value)};
	}

	int err = values.failed ? -ENOMEM : censuses->spool.error;

	buffer_finish(&values);
	spool_reader_finish(&reader);
	return err;
}

/* Until finish_figures(), a band's mean, deviation and slope are sums of y, y * y and y * t. */
struct sums {
	struct band_figures *bands;
	uint64_t middle_ns; /* t is in seconds from here */
	double weight, t, t_squared;
};

static void add_to_sums(void *context, const struct heap_sample *sample, double weight_ns)
{
	struct sums *sums = context;
	double t = (double)(int64_t)(sample->time_ns - sums->middle_ns) / NS_PER_S;

	sums->weight += weight_ns;
	sums->t += weight_ns * t;
	sums->t_squared += weight_ns * t * t;
	for (size_t i = 0; i < sample->count; i++) {
		struct band_figures *band = &sums->bands[sample->values[i].band];
		double y = (double)sample->values[i].bytes;

		band->peak_bytes = max_u64(band->peak_bytes, sample->values[i].bytes);
		band->mean_bytes += weight_ns * y;
		band->deviation_bytes += weight_ns * y * y;
		band->bytes_per_s += weight_ns * y * t;
	}
}

static void finish_figures(struct band_figures *band, const struct sums *sums)
{
	double t = sums->t / sums->weight, t_variance = sums->t_squared / sums->weight - t * t;
	double mean = band->mean_bytes / sums->weight;
	double variance = band->deviation_bytes / sums->weight - mean * mean;
	double covariance = band->bytes_per_s / sums->weight - mean * t;
	bool varies = variance > ROUNDING * mean * mean, slopes = varies && t_variance > 0;

	band->mean_bytes = mean;
	band->deviation_bytes = varies ? sqrt(variance) : 0;
	band->bytes_per_s = slopes ? covariance / t_variance : 0;
	band->fit = slopes ? fmin(band->bytes_per_s * covariance / variance, 1) : 0;
}

static int compare_means(const void *a, const void *b)
{
	const struct band_figures *left = a, *right = b;

	if (left->mean_bytes != right->mean_bytes)
		return left->mean_bytes < right->mean_bytes ? 1 : -1;
	return (left->band > right->band) - (left->band < right->band);
}

int censuses_measure(struct censuses *censuses, size_t band_count, struct band_figures **out)
{
	struct sums sums = {calloc(band_count + 1, sizeof(*sums.bands)),
			    censuses->first_ns + (censuses->latest_ns - censuses->first_ns) / 2};
	int err = sums.bands ? censuses_replay(censuses, add_to_sums, &sums) : -ENOMEM;

	*out = sums.bands;
	for (size_t i = 0; !err && i < band_count; i++) {
		sums.bands[i].band = i;
		if (censuses->count)
			finish_figures(&sums.bands[i], &sums);
	}
	if (!err)
		qsort(sums.bands, band_count, sizeof(*sums.bands), compare_means);
	return err;
}
