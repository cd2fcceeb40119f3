#include "report/svg/axis.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/macros.h"

#define MINUTE (60 * NS_PER_S)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* The digits after the point that a step needs, in a unit that is a power of ten. */
static int decimals_for(uint64_t step_ns, uint64_t unit_ns)
{
	int decimals = 0;

	for (; step_ns % unit_ns && unit_ns * 10 > step_ns; unit_ns /= 10)
		decimals++;
	return decimals;
}

static void print_decimal(FILE *out, uint64_t ns, uint64_t unit_ns, uint64_t step_ns, int digits)
{
	fprintf(out, "%0*" PRIu64, digits, ns / unit_ns);
	for (int i = 0, count = decimals_for(step_ns, unit_ns); i < count && unit_ns >= 10; i++) {
		unit_ns /= 10;
		fprintf(out, "%s%d", i ? "" : ".", (int)(ns / unit_ns % 10));
	}
}

static void print_utc(FILE *out, uint64_t unix_ns, uint64_t step_ns)
{
	struct units stamp = units_utc(unix_ns, decimals_for(step_ns, NS_PER_S));
	const char *time = strchr(stamp.text, ' ');

	if (!time)
		return;
	if (unix_ns % DAY == 0)
		fprintf(out, "%.10s", stamp.text);
	else
		fprintf(out, "%.*s", step_ns % MINUTE ? 18 : 5, time + 1);
}

/* "2d06h", "1h02m15.5s": from the largest part that `end_ns` has to the least that a step moves. */
static void print_parts(FILE *out, uint64_t ns, uint64_t end_ns, uint64_t step_ns)
{
	static const uint64_t sizes[] = {DAY, HOUR, MINUTE};
	int digits = 1;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		if (end_ns < sizes[i])
			continue;
		fprintf(out, "%0*" PRIu64 "%c", digits, ns / sizes[i], "dhm"[i]);
		if (step_ns % sizes[i] == 0)
			return;
		ns %= sizes[i];
		digits = 2;
	}
	print_decimal(out, ns, NS_PER_S, step_ns, digits);
	putc('s', out);
}

struct units axis_label(const struct axis *axis, uint64_t time_ns)
{
	uint64_t step_ns = axis->step_ns * axis->label_every;
	struct units label = {""};
	FILE *out = fmemopen(label.text, sizeof(label.text) - 1, "w");

	if (!out)
		return label;
	if (axis->unix_ns_at_zero != UINT64_MAX) {
		print_utc(out, axis->unix_ns_at_zero + time_ns, step_ns);
	} else if (axis->in_ms || axis->end_ns < 2 * NS_PER_S) {
		bool ms = axis->in_ms || axis->end_ns >= 2 * NS_PER_MS;

		print_decimal(out, time_ns, ms ? NS_PER_MS : NS_PER_US, step_ns, 1);
		fputs(ms ? "ms" : "us", out);
	} else {
		print_parts(out, time_ns, axis->end_ns < 5 * MINUTE ? 0 : axis->end_ns, step_ns);
	}
	fclose(out);
	return label;
}

/* The next larger step that people count in. */
static uint64_t next_round_step(uint64_t step_ns)
{
	static const uint64_t clock_steps[] = {
		15 * NS_PER_S, 30 * NS_PER_S, MINUTE,      2 * MINUTE, 5 * MINUTE,
		10 * MINUTE,   15 * MINUTE,   30 * MINUTE, HOUR,       2 * HOUR,
		3 * HOUR,      6 * HOUR,      12 * HOUR,   DAY,
	};
	uint64_t leading = step_ns >= DAY ? step_ns / DAY : step_ns;

	for (size_t i = 0; step_ns >= 10 * NS_PER_S && i < ARRAY_SIZE(clock_steps); i++)
		if (clock_steps[i] > step_ns)
			return clock_steps[i];
	while (leading >= 10)
		leading /= 10;
	return leading == 2 ? step_ns / 2 * 5 : step_ns * 2;
}

static bool labels_fit(const struct axis *axis, unsigned columns)
{
	double share = (double)(axis->step_ns * axis->label_every) /
		       (double)MAX(axis->end_ns - axis->start_ns, 1);
	size_t width = MAX(strlen(axis_label(axis, axis->end_ns).text), 7);

	return share >= 0.25 || share * columns >= (double)width + 3;
}

void axis_plan(struct axis *axis, unsigned columns)
{
	uint64_t origin_ns = axis->unix_ns_at_zero == UINT64_MAX ? 0 : axis->unix_ns_at_zero;

	axis->label_every = 1;
	axis->first_ns = 0;
	if (axis->step_ns) {
		while (!labels_fit(axis, columns))
			axis->label_every = next_round_step(axis->label_every);
		return;
	}
	for (axis->step_ns = 1; !labels_fit(axis, columns);)
		axis->step_ns = next_round_step(axis->step_ns);
	axis->first_ns =
		(axis->step_ns - (origin_ns + axis->start_ns) % axis->step_ns) % axis->step_ns;
}
