/* A span in LTTng-UST. Fails unless a session is recording it. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "bench/spans_lttng.h"

#include "bench/spans_timing.h"

static void spans(long turns)
{
	while (turns--) {
		lttng_ust_tracepoint(bench, begin, 1);
		work();
		lttng_ust_tracepoint(bench, end, 1);
	}
}

int main(void)
{
	if (!lttng_ust_tracepoint_enabled(bench, begin))
		return 1;
	print_cost("cost", spans);
	return 0;
}
