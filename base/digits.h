/* Decimal numbers, for output in bulk where printf() would take most of the time. */
#pragma once

#include <stdbool.h>

#include "base/bytes.h"
#include "base/macros.h"

#define DIGITS_MAX 20
#define EIGHT_DIGITS 100000000
#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* This and the put_ functions write at `out`, and return the end. Those may touch 8 bytes more. */
#define PUT(out, literal) ((char *)mempcpy(out, literal, sizeof(literal) - 1))

/* Unlike isdigit(), this needs no call for the locale's table. */
static inline bool is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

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

/* A digit in each byte, the first in the lowest. Each step splits every group of digits in two. */
static ALWAYS_INLINE uint64_t spread_digits(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t high = (fours * 10486 >> 20) & UINT64_C(0x7f0000007f); /* each over 100 */
	uint64_t twos = high | (fours - 100 * high) << 16;

	high = (twos * 103 >> 10) & UINT64_C(0xf000f000f000f); /* each over 10 */
	return high | (twos - 10 * high) << 8;
}

static ALWAYS_INLINE char *put_digits(char *out, uint64_t digits, unsigned skipped)
{
	uint64_t word = htole64((digits | EACH_BYTE('0')) >> 8 * skipped);

	memcpy(out, &word, sizeof(word));
	return out + 8 - skipped;
}

static ALWAYS_INLINE char *put_small(char *out, uint32_t value)
{
	uint64_t digits = spread_digits(value);

	return put_digits(out, digits, __builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

static ALWAYS_INLINE char *put_number(char *out, uint64_t value)
{
	uint64_t high = value / EIGHT_DIGITS;

	if (!high)
		return put_small(out, value);
	if (unlikely(high >= EIGHT_DIGITS))
		out = put_digits(put_small(out, high / EIGHT_DIGITS),
				 spread_digits(high % EIGHT_DIGITS), 0);
	else
		out = put_small(out, high);
	return put_digits(out, spread_digits(value % EIGHT_DIGITS), 0);
}

static inline char *put_signed(char *out, int64_t value)
{
	return value < 0 ? put_number(PUT(out, "-"), -(uint64_t)value) : put_number(out, value);
}
