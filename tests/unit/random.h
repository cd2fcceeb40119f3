/*
 * Seeded random numbers, for tests of properties. The seed is fixed, so every run is the same.
 * Set EVTAP_TEST_SEED to try other cases.
 *
 *	struct random random = random_start();
 *	uint64_t key = random_below(&random, 100);
 */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

struct random {
	uint64_t state;
};

/* Prints the seed, so that it is in the log of a test that fails or crashes. */
static inline struct random random_start(void)
{
	const char *text = getenv("EVTAP_TEST_SEED");
	uint64_t seed = text ? strtoull(text, NULL, 0) : 1;

	fprintf(stderr, "EVTAP_TEST_SEED=%" PRIu64 "\n", seed);
	return (struct random){seed};
}

/* The SplitMix64 generator. */
static inline uint64_t random_next(struct random *random)
{
	uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

/* From 0 to limit - 1. `limit` must not be 0. */
static inline uint64_t random_below(struct random *random, uint64_t limit)
{
	return random_next(random) % limit;
}

static inline bool random_one_in(struct random *random, uint64_t count)
{
	return random_below(random, count) == 0;
}

/* A number of at most `max_bits` bits (1 to 64). Small ones are as likely as large ones. */
static inline uint64_t random_magnitude(struct random *random, unsigned max_bits)
{
	unsigned bits = 1 + random_below(random, max_bits);

	return random_next(random) >> (64 - bits);
}
