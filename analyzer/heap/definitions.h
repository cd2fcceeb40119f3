/* The events that define cost centres and info tables, kept to be looked up. */
#pragma once

#include "base/names.h"
#include "eventlog/event.h"

/* Zeroed, with `may_spill` set, means empty. */
struct definitions {
	bool may_spill; /* to a scratch file; else definitions past the memory limit are refused */
	bool sorted;
	int fd;
	uint64_t spilled;     /* so many bytes are in the file, and `events` follows them */
	struct buffer events; /* laid out as a batch */
	struct buffer index;  /* of uint64_t: a key's hash, then 32 bits for its offset / 8 */
	struct buffer found;
};

/* Returns 0, -ENOMEM, or another negative errno if there is no room for it. */
int definitions_add(struct definitions *definitions, const struct event *event);

/* By id or address. NULL if there is none; else it lasts until the next call of either. */
const struct event *definitions_find(struct definitions *definitions, uint16_t type, uint64_t key);

void definitions_finish(struct definitions *definitions);
