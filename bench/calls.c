/* Built with -finstrument-functions. Prints what a call takes, in ns, in the best of some bursts.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

#define BURSTS 12
#define BURST_CALLS 200000

static volatile int sink;

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static void work(int depth)
{
	if (depth > 1)
		work(depth - 1);
	sink = depth;
}

int main(int count, char **words)
{
	const int depth = count > 1 ? (int)strtol(words[1], NULL, 10) : 1;
	uint64_t best_ns = UINT64_MAX;

	for (int burst = 0; burst < BURSTS; burst++) {
		uint64_t start_ns = clock_now_ns();

		for (int calls = 0; calls < BURST_CALLS; calls += depth)
			work(depth);

		uint64_t took_ns = clock_now_ns() - start_ns;

		best_ns = took_ns < best_ns ? took_ns : best_ns;
		usleep(10000);
	}
	printf("%.2f %d\n", (double)best_ns / BURST_CALLS, BURSTS * BURST_CALLS);
	fflush(stdout);
	getchar();
	return 0;
}
