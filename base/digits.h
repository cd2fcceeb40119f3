/* Decimal numbers, for output in bulk where printf() would take most of the time. */
#pragma once

#include <stdint.h>

#define DIGITS_MAX 20

/* Writes the number so that it ends at `end`, and returns its start. */
static inline char *digits_before(char *end, uint64_t value)
{
	do
		*--end = (char)('0' + value % 10);
	while (value /= 10);
	return end;
}
