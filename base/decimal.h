/* A number with a fraction, kept exactly: `digits` divided by ten `places` times. */
#pragma once

#include "base/macros.h"

#define DECIMAL_PLACES_MAX 18

struct decimal {
	int64_t digits;
	unsigned places;
};

static inline int64_t decimal_unit(uint64_t places)
{
	int64_t unit = 1;

	for (places = min_u64(places, DECIMAL_PLACES_MAX); places; places--)
		unit *= 10;
	return unit;
}

/* Its digits with so many places, rounded. They stop at either end of their range. */
static inline int64_t decimal_digits(struct decimal number, unsigned places)
{
	int64_t digits;

	if (places < number.places) {
		int64_t unit = decimal_unit(number.places - places);

		return number.digits / unit + 2 * (number.digits % unit) / unit;
	}
	if (__builtin_mul_overflow(number.digits, decimal_unit(places - number.places), &digits))
		return number.digits < 0 ? INT64_MIN : INT64_MAX;
	return digits;
}
