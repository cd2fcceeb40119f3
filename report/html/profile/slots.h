/* Counts by time and by key, written as sums over as many slots of time as the page can hold. */
#pragma once

#include "base/spool.h"
#include "report/html/part.h"

#define SLOT_COUNTS_MAX 3

/* Zeroed, with `width` set, means empty. */
struct slots {
	size_t width; /* how many counts a key has */
	struct spool spool;
	uint64_t first_ns, latest_ns;
};

/* In the order of time. */
void slots_add(struct slots *slots, uint64_t time_ns, uint32_t key, const uint64_t *counts);

/*
 * Writes "slots": for each the time of its first entry, how much later its last was, and how many
 * keys follow; then each key and its counts. A key is written as its entry in `written_as`, if that
 * is not NULL, and is then below `key_count`.
 */
int slots_write(struct slots *slots, const uint32_t *written_as, size_t key_count,
		size_t most_bytes, struct json *json);
