#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/macros.h"

static const struct units unknown = {"-"};
static const char *const count_suffixes[] = {"", "k", "M", "G", "T", "P", "E", NULL};

struct units units_format(const char *format, ...)
{
	struct units units;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(units.text, sizeof(units.text), format, arguments);
	va_end(arguments);
	return units;
}

/* Three digits and a suffix. Integers alone are printed, as %f would obey the locale. */
static struct units scaled(double value, double step, const char *const *suffix)
{
	for (; value >= 999.5 && suffix[1]; suffix++)
		value /= step;

	long long hundredths = llround(value * 100), tenths = llround(value * 10);

	if (hundredths < 1000)
		return units_format("%lld.%02lld%s", hundredths / 100, hundredths % 100, *suffix);
	if (tenths < 1000)
		return units_format("%lld.%lld%s", tenths / 10, tenths % 10, *suffix);
	return units_format("%lld%s", llround(value), *suffix);
}

struct units units_duration(uint64_t ns)
{
	static const char *const suffixes[] = {"ns", "us", "ms", "s", NULL};

	if (ns == UINT64_MAX)
		return unknown;
	if (ns < 1000)
		return units_format("%" PRIu64 "%s", ns, ns ? "ns" : "");

	uint64_t seconds = (ns / (NS_PER_S / 2) + 1) / 2;
	uint64_t minutes = (seconds + 30) / 60, hours = (seconds + 1800) / 3600;

	if (seconds < 1000)
		return scaled((double)ns, 1000, suffixes);
	if (seconds < 3600)
		return units_format("%" PRIu64 "m%02" PRIu64 "s", seconds / 60, seconds % 60);
	if (hours < 100)
		return units_format("%" PRIu64 "h%02" PRIu64 "m", minutes / 60, minutes % 60);
	return units_format("%" PRIu64 "d%02" PRIu64 "h", hours / 24, hours % 24);
}

struct units units_bytes(uint64_t bytes)
{
	static const char *const suffixes[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL};

	if (bytes == UINT64_MAX)
		return unknown;
	return bytes < 1000 ? units_format("%" PRIu64 "B", bytes)
			    : scaled((double)bytes, 1024, suffixes);
}

struct units units_count(uint64_t count)
{
	if (count == UINT64_MAX)
		return unknown;
	if (count < 10000)
		return units_format("%" PRIu64, count);
	return scaled((double)count, 1000, count_suffixes);
}

struct units units_rate(uint64_t count, uint64_t period_ns)
{
	if (count == UINT64_MAX || !period_ns)
		return unknown;

	double rate = (double)count * NS_PER_S / (double)period_ns;

	if (rate < 0.005)
		return units_format(count ? "<0.01" : "0");
	return scaled(rate, 1000, count_suffixes);
}

struct units units_percent(uint64_t part, uint64_t whole)
{
	if (part == UINT64_MAX || whole == UINT64_MAX || !whole)
		return unknown;

	double percent = 100.0 * (double)part / (double)whole;

	if (percent < 0.05)
		return units_format(part ? "<0.1%%" : "0%%");
	if (percent < 9.95)
		return units_format("%ld.%ld%%", lround(percent * 10) / 10,
				    lround(percent * 10) % 10);
	if (percent >= 99.5 && part < whole)
		return units_format(">99%%");
	return units_format("%.0f%%", percent);
}

struct units units_exact(uint64_t count)
{
	if (count == UINT64_MAX)
		return unknown;
	if (count < 1000)
		return units_format("%" PRIu64, count);
	return units_format("%s,%03" PRIu64, units_exact(count / 1000).text, count % 1000);
}

static struct units show_decimal(int64_t digits, uint64_t places, bool grouped)
{
	uint64_t size = digits < 0 ? -(uint64_t)digits : (uint64_t)digits;
	uint64_t unit = decimal_unit(places), fraction = size % unit;
	int width = (int)min_u64(places, DECIMAL_PLACES_MAX);

	for (; width && fraction % 10 == 0; width--)
		fraction /= 10;
	return units_format(
		"%s%s%s%.*" PRIu64, digits < 0 ? "-" : "",
		(grouped ? units_exact(size / unit) : units_format("%" PRIu64, size / unit)).text,
		width ? "." : "", width, fraction);
}

struct units units_decimal(int64_t digits, uint64_t places)
{
	return show_decimal(digits, places, true);
}

struct units units_plain_decimal(int64_t digits, uint64_t places)
{
	return show_decimal(digits, places, false);
}

static unsigned days_in(unsigned year, unsigned month)
{
	static const unsigned days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
	bool leap = year % 4 == 0 && (year % 100 || year % 400 == 0);

	return days[month] + (month == 1 && leap);
}

static unsigned days_before(unsigned year)
{
	const unsigned last = year - 1;

	return 365 * last + last / 4 - last / 100 + last / 400;
}

/* Not gmtime_r(), which loads the host's time zone under a lock that a fork can leave held. */
struct units units_utc(uint64_t unix_ns, int decimals)
{
	uint64_t seconds = unix_ns / NS_PER_S;
	unsigned day = seconds / 86400, second = seconds % 86400, month = 0;
	unsigned year = 1970 + day / 366; /* it may be too early */

	if (unix_ns == UINT64_MAX)
		return unknown;
	day -= days_before(year) - days_before(1970);
	while (day >= days_in(year, month)) {
		day -= days_in(year, month);
		month = (month + 1) % 12;
		year += !month;
	}
	return units_format("%u-%02u-%02u %02u:%02u:%02u%.*s", year, month + 1, day + 1,
			    second / 3600, second / 60 % 60, second % 60,
			    decimals ? decimals + 1 : 0,
			    units_format(".%09" PRIu64, unix_ns % NS_PER_S).text);
}
