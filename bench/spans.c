/*
 * The loads of spans.py.
 *
 * Usage: spans clocks | scope | text | idle | number | words | three
 *        spans nested | random | pair MILLIONS      so many spans, flat out
 */
#include <pthread.h>
#include <string.h>

#include <evtap.h>

#include "bench/spans_timing.h"
#include "runtime/tsc.h"

#define SITES 200
#define SCRIPT_STEPS (1 << 20) /* too many for a branch predictor to learn */
#define DEPTH_MAX 12
#define PAIR_WORK_NS 400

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

static const char *volatile forty_bytes = "/api/v2/customers/8842/orders?page=12345";

static void number(long turns)
{
	while (turns--)
		EVTAP_NUMBER("bytes", turns);
}

static void words(long turns)
{
	while (turns--)
		EVTAP_TEXT("url", forty_bytes);
}

static void three(long turns)
{
	while (turns--) {
		EVTAP_SCOPE("span");
		EVTAP_TEXT("url", forty_bytes);
		EVTAP_NUMBER("bytes", turns);
		EVTAP_NUMBER("status", 200);
	}
}

static const struct {
	const char *name;
	void (*run)(long turns);
	long spans;
} bursts[] = {{"scope", scope, 1},
	      {"text", text, 1},
	      {"number", number},
	      {"words", words},
	      {"three", three, 1}};

static void nested(long spans)
{
	for (; spans > 0; spans -= 4) {
		EVTAP_SCOPE("request");
		{
			EVTAP_SCOPE("parse");
			EVTAP_SCOPE("token");
		}
		EVTAP_SCOPE("reply");
	}
}

static struct evtap_site sites[SITES];
static uint16_t script[SCRIPT_STEPS]; /* twice a site, and 1 more for its end */

/* Spans that nest at random. All have ended when the script does. */
static void write_script(void)
{
	static char names[SITES][12];
	unsigned short seed[3] = {1, 2, 3};
	uint16_t open[DEPTH_MAX];

	for (int i = 0; i < SITES; i++)
		sites[i] = (struct evtap_site){names[i], sprintf(names[i], "site %d", i) + 3};
	for (int step = 0, depth = 0; step < SCRIPT_STEPS; step++) {
		if (depth == DEPTH_MAX || depth == SCRIPT_STEPS - step ||
		    (depth && nrand48(seed) % 2))
			script[step] = open[--depth] + 1;
		else
			script[step] = open[depth++] = 2 * (nrand48(seed) % SITES);
	}
}

static void at_random(long spans)
{
	for (long step = 0; step < 2 * spans; step++) {
		const unsigned code = script[step % SCRIPT_STEPS];

		evtap_record_(&sites[code / 2], EVTAP_KIND_BEGIN + code % 2);
	}
}

/* Two threads run this, so their entries interleave. */
static void *with_work(void *spans)
{
	for (long left = *(long *)spans; left > 0; left--) {
		EVTAP_SCOPE("span");
		for (double until_ns = now_ns() + PAIR_WORK_NS; now_ns() < until_ns;)
			continue;
	}
	return NULL;
}

static void in_pairs(long spans)
{
	pthread_t other;

	spans /= 2;
	pthread_create(&other, NULL, with_work, &spans);
	with_work(&spans);
	pthread_join(other, NULL);
}

static long flat_out(void (*load)(long spans), double millions)
{
	const long spans = ((long)(millions * 1e6) / SCRIPT_STEPS + 1) * SCRIPT_STEPS;
	const double start_ns = now_ns();

	load(spans);
	printf("cost %.3f\n", (now_ns() - start_ns) / (double)spans);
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
	for (size_t i = 0; i < sizeof(bursts) / sizeof(*bursts); i++) {
		if (strcmp(load, bursts[i].name) != 0)
			continue;
		print_cost_resting("cost", bursts[i].run,
				   bursts[i].run == three ? LONG_REST_US : REST_US);
		return finish(bursts[i].spans * BURSTS * BURST_TURNS);
	}
	if (strcmp(load, "idle") == 0) {
		scope(1);
		return finish(1);
	}
	write_script();
	return finish(flat_out(strcmp(load, "nested") == 0   ? nested
			       : strcmp(load, "random") == 0 ? at_random
							     : in_pairs,
			       argc > 2 ? strtod(argv[2], NULL) : 1));
}
