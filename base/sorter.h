/* A stable sort of any number of records, in a few megabytes. Zeroed means empty. */
#pragma once

#include "base/spool.h"

struct sort_key {
	uint64_t high, low;
};

static inline bool sort_key_precedes(struct sort_key a, struct sort_key b)
{
	return a.high != b.high ? a.high < b.high : a.low < b.low;
}

struct sorter {
	struct buffer entries, spare, records; /* of the run that is being gathered */
	struct spool runs;
	struct buffer run_ends; /* of uint64_t */
};

/* Room for the next record, to be followed by sorter_commit(). NULL when memory runs out. */
static inline uint8_t *sorter_reserve(struct sorter *sorter, size_t most_bytes)
{
	return buffer_reserve(&sorter->records, most_bytes + STRVIEW_PADDING);
}

void sorter_commit(struct sorter *sorter, struct sort_key key, const uint8_t *end);

typedef void record_taker(void *context, struct sort_key key, struct strview record);

/* Gives out the records in order, and leaves the sorter empty. Returns 0 or a negative errno. */
int sorter_drain(struct sorter *sorter, record_taker *take, void *context);
void sorter_finish(struct sorter *sorter);
