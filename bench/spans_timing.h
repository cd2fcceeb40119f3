/* Times a loop in bursts, between which a tracer can catch up, and prints the median cost. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define BURSTS 41
#define BURST_TURNS 50000L
#define REST_US 12000
#define LONG_REST_US 120000 /* after spans with attributes */

static inline double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline int compare_costs(const void *left, const void *right)
{
	double difference = *(const double *)left - *(const double *)right;

	return (difference > 0) - (difference < 0);
}

/* Stands for the work in a span, and keeps the compiler from merging the turns. */
static inline void work(void)
{
	__asm__ volatile("" ::: "memory");
}

static inline void print_cost_resting(const char *name, void (*loop)(long turns), unsigned rest_us)
{
	double costs[BURSTS];

	for (int i = 0; i < BURSTS; i++) {
		double start_ns = now_ns();

		loop(BURST_TURNS);
		costs[i] = (now_ns() - start_ns) / BURST_TURNS;
		usleep(rest_us);
	}
	qsort(costs, BURSTS, sizeof(costs[0]), compare_costs);
	printf("%s %.3f\n", name, costs[BURSTS / 2]);
}

static inline void print_cost(const char *name, void (*loop)(long turns))
{
	print_cost_resting(name, loop, REST_US);
}

/* Says how many spans there were, and stays until stdin closes so that they can be counted. */
static inline int finish(long spans)
{
	printf("spans %ld\n", spans);
	fflush(stdout);
	return getchar() != EOF;
}
