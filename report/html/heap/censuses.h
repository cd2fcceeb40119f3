/* Every sample of a heap profile, kept until it is known which bands matter. */
#pragma once

#include "base/spool.h"
#include "snapshot/heap_sample.h"

/* Zeroed means empty. */
struct censuses {
	struct spool spool;
	struct buffer entry;
	uint64_t count, first_ns, latest_ns;
};

/* A failure is kept in the spool's `error`. */
void censuses_add(struct censuses *censuses, const struct heap_sample *sample);
void censuses_finish(struct censuses *censuses);

/* `weight_ns` is half the time from the census before this one to the census after it. */
typedef void census_taker(void *context, const struct heap_sample *sample, double weight_ns);

/* Both return 0 or a negative errno. */
int censuses_replay(struct censuses *censuses, census_taker *take, void *context);

/* Over all censuses, weighted by time. A band that a census lacks had no bytes then. */
struct band_figures {
	uint32_t band;
	uint64_t peak_bytes;
	double mean_bytes, deviation_bytes;
	double bytes_per_s; /* the slope of the line of least squares */
	double fit;         /* its R squared; 0 for a band that never changes */
};

/* Gives an array to free(), the largest mean first. */
int censuses_measure(struct censuses *censuses, size_t band_count, struct band_figures **out);
