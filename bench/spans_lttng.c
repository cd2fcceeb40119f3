/* A span in LTTng-UST. Fails unless a session is recording it. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "bench/spans_lttng.h"

#include "bench/spans_timing.h"

static void named(long turns)
{
	while (turns--) {
		lttng_ust_tracepoint(bench, named, "START span");
		work();
		lttng_ust_tracepoint(bench, named, "STOP span");
	}
}

static void numbered(long turns)
{
	while (turns--) {
		lttng_ust_tracepoint(bench, numbered, 1);
		work();
		lttng_ust_tracepoint(bench, numbered, 2);
	}
}

int main(void)
{
	if (!lttng_ust_tracepoint_enabled(bench, named) ||
	    !lttng_ust_tracepoint_enabled(bench, numbered))
		return 1;
	print_cost("named", named);
	print_cost("numbered", numbered);
	return 0;
}
