/*
 * A steady job for bench/gate.py.
 *
 * Usage: gate ROUNDS WORK SLEEP_MS. Each round is a span of WORK steps. With 0 rounds it works
 * and has no span.
 */
#include <stdlib.h>
#include <unistd.h>

#include "evtap.h"

static void work(long steps)
{
	for (unsigned long value = 1; steps--;) {
		value = value * 6364136223846793005u + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

static void request(long steps)
{
	EVTAP_SCOPE("request");
	work(steps);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	long rounds = strtol(argv[1], NULL, 10), steps = strtol(argv[2], NULL, 10);

	EVTAP_MARK("start");
	if (!rounds)
		work(steps);
	while (rounds--)
		request(steps);
	return usleep(1000 * strtol(argv[3], NULL, 10));
}
