/* A span in C++: evtap's, or Tracy's zone if TRACY_ENABLE is defined. */
#ifdef TRACY_ENABLE
#include <tracy/Tracy.hpp>
#define SPAN ZoneScopedN
#else
#include <evtap.h>
#define SPAN EVTAP_SCOPE
#endif

#include "bench/spans_timing.h"

int main()
{
	print_cost("cost", [](long turns) {
		while (turns--) {
			SPAN("span");
			work();
		}
	});
	return finish(BURSTS * BURST_TURNS);
}
