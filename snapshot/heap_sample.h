/* A heap profile as its users get it: samples of numbered bands. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* As in EVENT_HEAP_PROFILE_BEGIN. */
enum heap_breakdown {
	HEAP_BY_UNKNOWN,
	HEAP_BY_COST_CENTRE,
	HEAP_BY_MODULE,
	HEAP_BY_DESCRIPTION,
	HEAP_BY_TYPE,
	HEAP_BY_RETAINER,
	HEAP_BY_BIOGRAPHY,
	HEAP_BY_CLOSURE_TYPE,
	HEAP_BY_INFO_TABLE,
	HEAP_BY_ERA,
	HEAP_BREAKDOWNS,
};

struct heap_value {
	uint32_t band; /* bands count from 0, in the order of their first mention */
	uint64_t bytes;
};

/* One whole census. A band is there at most once, and one that is not there had no bytes. */
struct heap_sample {
	uint64_t time_ns; /* when it was taken: a biographical one is logged much later */
	const struct heap_value *values;
	size_t count;
};
