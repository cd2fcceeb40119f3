/*
 * Services that each have one planted fault, or none. Usage: planted SCENE
 * After its scene it records the mark "done", prints a line, and waits for the end of its input.
 */
#include <evtap.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"

#define REQUESTS 60
#define FAULTY 40 /* the request that has the fault */
#define FAULT_MS 2000
#define USUAL_MS 70 /* a busy machine does not make this twenty times as long */
#define TREND_MS 21500

static int jobs[2], replies[2]; /* pipes to the worker and back */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool hog_stops;

static void check(bool succeeded)
{
	if (!succeeded) {
		perror("planted");
		exit(1);
	}
}

static int64_t now_ms(void)
{
	return (int64_t)(clock_now_ns() / NS_PER_MS);
}

static void sleep_ms(int ms)
{
	usleep(ms * 1000);
}

/* Uses so much CPU time, however long that takes. */
static void compute_ms(int ms)
{
	for (const clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
		continue;
}

static void start(void *(*run)(void *), const char *name)
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, run, NULL));
	pthread_setname_np(thread, name);
	pthread_detach(thread);
}

static void send_number(const int *ends, int number)
{
	check(write(ends[1], &number, sizeof(number)) == sizeof(number));
}

static int receive_number(const int *ends)
{
	int number = 0;

	check(read(ends[0], &number, sizeof(number)) == sizeof(number));
	return number;
}

static void trace_delivery(const char *verb, int number)
{
	char text[64];

	snprintf(text, sizeof(text), "%s %d delivery", verb, number);
	evtap_trace(text);
}

static void serve(void (*handle)(bool is_faulty))
{
	for (int number = 1; number <= REQUESTS; number++) {
		sleep_ms(2);

		EVTAP_SCOPE("request");
		evtap_trace("GET /orders");
		handle(number == FAULTY);
	}
}

static void compress(bool is_faulty)
{
	EVTAP_SCOPE("compress");
	compute_ms(is_faulty ? FAULT_MS / 4 : 1);
}

static void back_off(bool is_faulty)
{
	EVTAP_SCOPE("back_off");
	sleep_ms(is_faulty ? FAULT_MS : USUAL_MS);
}

static void *answer(void *unused UNUSED)
{
	for (;;) {
		sleep_ms(receive_number(jobs));
		send_number(replies, 0);
	}
	return NULL;
}

static void fetch(bool is_faulty)
{
	EVTAP_SCOPE("fetch");
	send_number(jobs, is_faulty ? FAULT_MS : USUAL_MS);
	receive_number(replies);
}

static void slow_backend(void)
{
	start(answer, "backend");
	serve(fetch);
}

static void *hold_lock(void *unused UNUSED)
{
	pthread_mutex_lock(&lock);
	send_number(replies, 0);
	sleep_ms(FAULT_MS);
	pthread_mutex_unlock(&lock);
	return NULL;
}

static void look_up(bool is_faulty)
{
	if (is_faulty) {
		start(hold_lock, "reloader");
		receive_number(replies);
	}

	EVTAP_SCOPE("look_up");
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

static void *hog(void *unused UNUSED)
{
	while (!hog_stops)
		continue;
	return NULL;
}

/* The hog inherits this thread's one CPU, and then has most of it. */
static void share_cpu(bool is_faulty)
{
	cpu_set_t one;

	if (!is_faulty)
		return;
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	check(!sched_setaffinity(0, sizeof(one), &one));
	start(hog, "hog");
	check(!setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10));
	for (const int64_t end = now_ms() + FAULT_MS; now_ms() < end;)
		continue;
	hog_stops = true;
}

/* Ends the spans that the main thread starts. */
static void *deliver(void *unused UNUSED)
{
	for (;;) {
		const int number = receive_number(jobs);

		sleep_ms(number == FAULTY ? FAULT_MS : USUAL_MS);
		trace_delivery("STOP", number);
		send_number(replies, 0);
	}
	return NULL;
}

static void hand_over(void)
{
	start(deliver, "sender");
	for (int number = 1; number <= REQUESTS; number++) {
		trace_delivery("START", number);
		evtap_trace("POST /mail");
		send_number(jobs, number);
		receive_number(replies);
	}
}

/* Takes 1 MiB every `step_ms` until `until_ms`, and serves for long enough to have a trend. */
static void grow(int step_ms, int until_ms)
{
	const int64_t began = now_ms();

	for (int64_t held = 0, now; (now = now_ms() - began) < TREND_MS;) {
		for (; held * step_ms < now && held * step_ms < until_ms; held++)
			check(mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
				   0) != MAP_FAILED);

		EVTAP_SCOPE("request");
		sleep_ms(USUAL_MS);
	}
}

static void *await_jobs(void *unused UNUSED)
{
	for (;;) {
		EVTAP_SCOPE("await_job");
		receive_number(jobs);
	}
	return NULL;
}

static void idle_worker(void)
{
	start(await_jobs, "worker");
	for (int number = 1; number <= REQUESTS; number++) {
		sleep_ms(number == FAULTY ? FAULT_MS : USUAL_MS);
		send_number(jobs, number);
	}
	sleep_ms(3 * FAULT_MS);
}

static void behave(bool is_faulty UNUSED)
{
	back_off(false);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	check(!pipe(jobs) && !pipe(replies));
	if (!strcmp(scene, "hot-code"))
		serve(compress);
	else if (!strcmp(scene, "sleep"))
		serve(back_off);
	else if (!strcmp(scene, "backend"))
		slow_backend();
	else if (!strcmp(scene, "lock"))
		serve(look_up);
	else if (!strcmp(scene, "no-cpu"))
		serve(share_cpu);
	else if (!strcmp(scene, "hand-over"))
		hand_over();
	else if (!strcmp(scene, "leak"))
		grow(200, TREND_MS);
	else if (!strcmp(scene, "warm-up"))
		grow(40, 4000);
	else if (!strcmp(scene, "idle-worker"))
		idle_worker();
	else if (!strcmp(scene, "steady"))
		serve(behave);
	else
		return 2;
	EVTAP_MARK("done");
	puts("done");
	fflush(stdout);
	getchar();
	return 0;
}
