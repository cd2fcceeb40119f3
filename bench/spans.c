/* The loads of spans.py. Usage: spans clocks | scope | text | idle | MILLIONS_A_SECOND */
#include <string.h>

#include <evtap.h>

#include "bench/spans_timing.h"
#include "runtime/tsc.h"

#define SUSTAINED_NS 2e9
#define SUSTAINED_TURNS 1000

static void read_tsc(long turns)
{
	while (turns--) {
		__asm__ volatile("" ::"r"(tsc_read()));
		__asm__ volatile("" ::"r"(tsc_read()));
	}
}

static void read_monotonic(long turns)
{
	struct timespec now;

	while (turns--) {
		clock_gettime(CLOCK_MONOTONIC, &now);
		clock_gettime(CLOCK_MONOTONIC, &now);
	}
}

static void scope(long turns)
{
	while (turns--) {
		EVTAP_SCOPE("span");
		work();
	}
}

static void text(long turns)
{
	while (turns--) {
		evtap_trace("START span");
		evtap_trace("STOP span");
	}
}

static long sustain(double spans_per_ns)
{
	const double start_ns = now_ns();
	long spans = 0;

	while (now_ns() - start_ns < SUSTAINED_NS) {
		if ((double)spans < (now_ns() - start_ns) * spans_per_ns) {
			scope(SUSTAINED_TURNS);
			spans += SUSTAINED_TURNS;
		}
	}
	printf("rate %.1f\n", (double)spans / SUSTAINED_NS * 1e3);
	return spans;
}

int main(int argc, char **argv)
{
	const char *load = argc > 1 ? argv[1] : "clocks";

	if (strcmp(load, "clocks") == 0) {
		if (tsc_is_reliable())
			print_cost("tsc", read_tsc);
		print_cost("monotonic", read_monotonic);
		return finish(0);
	}
	if (strcmp(load, "scope") == 0 || strcmp(load, "text") == 0) {
		print_cost("cost", strcmp(load, "text") == 0 ? text : scope);
		return finish(BURSTS * BURST_TURNS);
	}
	if (strcmp(load, "idle") == 0) {
		scope(1);
		return finish(1);
	}
	return finish(sustain(strtod(load, NULL) / 1e3));
}
