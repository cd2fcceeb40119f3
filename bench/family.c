/*
 * The hosts for family.py. Each prints its figures as lines of a name and a number.
 *
 *   start           the time at which main() began
 *   forks           what it costs to fork a child that exits, and to reap it
 *   workers N SPANS forks N workers. Each emits SPANS spans, ten a millisecond, and then stays
 */
#include <string.h>
#include <sys/wait.h>

#include <evtap.h>

#include "bench/spans_timing.h"

#define FORKS 500
#define SPANS_PER_MS 10

static void emit(long spans)
{
	for (long i = 0; i < spans; i++) {
		EVTAP_SCOPE("request");
	}
}

static void time_forks(const char *name, long spans_in_child)
{
	static double costs[FORKS];

	fflush(stdout);
	for (int i = 0; i < FORKS; i++) {
		const double start_ns = now_ns();

		if (!fork()) {
			emit(spans_in_child);
			exit(0);
		}
		wait(NULL);
		costs[i] = now_ns() - start_ns;
	}
	qsort(costs, FORKS, sizeof(costs[0]), compare_costs);
	printf("%s %.0f\n", name, costs[FORKS / 2]);
}

static int run_worker(long spans)
{
	for (long done = 0; done < spans; done += SPANS_PER_MS) {
		emit(SPANS_PER_MS);
		usleep(1000);
	}
	printf("worker %d\n", getpid());
	return finish(spans);
}

int main(int argc, char **argv)
{
	printf("main %.0f\n", now_ns());
	fflush(stdout);
	emit(1);
	if (argc == 2 && !strcmp(argv[1], "forks")) {
		time_forks("silent", 0);
		time_forks("emitting", 1);
	} else if (argc == 4 && !strcmp(argv[1], "workers")) {
		for (long i = strtol(argv[2], NULL, 10); i > 0; i--)
			if (!fork())
				return run_worker(strtol(argv[3], NULL, 10));
		while (wait(NULL) > 0)
			continue;
	}
	return 0;
}
