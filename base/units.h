/*
 * Figures for people, in ASCII, whatever the locale. Each result lasts to the end of the statement:
 * printf("%s", units_duration(ns).text). UINT64_MAX, a figure that is not known, shows as "-".
 */
#pragma once

#include "base/macros.h"

struct units {
	char text[32];
};

/* What does not fit is dropped. */
PRINTF_LIKE(1, 2) struct units units_format(const char *format, ...);

/* "0", "870ns", "1.23us", "45.6ms", "789s", "17m04s", "3h20m", "12d05h": 6 columns to 100 days. */
struct units units_duration(uint64_t ns);

/* "512B", "1.50KiB", "23.4MiB": at most 7 columns. */
struct units units_bytes(uint64_t bytes);

/* "9999", "12.3k", "456M": at most 5 columns. */
struct units units_count(uint64_t count);

/* Per second, with no suffix for that: "0.25", "12.5", "104k". At most 5 columns. */
struct units units_rate(uint64_t count, uint64_t period_ns);

/* "0%", "<0.1%", "4.2%", "37%", ">99%", "100%", "250%"; "-" of nothing. */
struct units units_percent(uint64_t part, uint64_t whole);

/* "1,234,567". */
struct units units_exact(uint64_t count);

/* Of a struct decimal: "-1,234.05", and for programs "-1234.05". */
struct units units_decimal(int64_t digits, uint64_t places);
struct units units_plain_decimal(int64_t digits, uint64_t places);

/* "2027-01-01 06:17:08", in UTC, with `decimals` digits of the second (0 to 9). */
struct units units_utc(uint64_t unix_ns, int decimals);
