/* Decimal numbers, for output in bulk where printf() would take most of the time. */
#pragma once

#include <stdint.h>

#define DIGITS_MAX 20

/* Writes the number so that it ends at `end`, and returns its start. */
static inline char *digits_before(char *end, uint64_t value)
{
	for (; value >= 100; value /= 100) {
		unsigned pair = value % 100;

		*--end = (char)('0' + pair % 10);
		*--end = (char)('0' + pair / 10);
	}
	*--end = (char)('0' + value % 10);
	if (value >= 10)
		*--end = (char)('0' + value / 10);
	return end;
}
