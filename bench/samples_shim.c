/*
 * Preloaded beside evtap, it times evtap's handler and prints the times at exit. With SHIM_RATE, it
 * also runs the handler on the main thread so many times a second, which no CPU timer can.
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"

#define SAMPLE_SIGNAL 33

typedef void signal_function(int number, siginfo_t *info, void *context);

static signal_function *_Atomic evtaps_handler;
static uint32_t times_ns[1 << 20];
static atomic_size_t count;
static int own_timer = -1;
static __thread int evtaps_timer __attribute__((tls_model("initial-exec"))) = -1;

static void time_handler(int number, siginfo_t *info, void *context)
{
	if (info->si_timerid != own_timer)
		evtaps_timer = info->si_timerid;
	info->si_timerid = evtaps_timer;

	const uint64_t start_ns = clock_now_ns();

	atomic_load (&evtaps_handler)(number, info, context);
	times_ns[count++ % ARRAY_SIZE(times_ns)] = clock_now_ns() - start_ns;
}

/* evtap sets its handler again whenever a thread is made. */
static void wrap_handler(void)
{
	struct {
		signal_function *handler;
		uint64_t flags, restorer, mask;
	} action;

	syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, NULL, &action, sizeof(action.mask));
	if (action.handler == time_handler || !action.mask)
		return;
	evtaps_handler = action.handler;
	action.handler = time_handler;
	syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, &action, NULL, sizeof(action.mask));
}

static void *watch(void *unused)
{
	const long rate = strtol(getenv("SHIM_RATE") ?: "0", NULL, 10);
	const struct timespec period = {0, rate ? (long)NS_PER_S / rate : 0};
	struct sigevent event = {.sigev_signo = SAMPLE_SIGNAL, .sigev_notify = SIGEV_THREAD_ID};

	event._sigev_un._tid = getpid();
	syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &own_timer);
	syscall(SYS_timer_settime, own_timer, 0, &(struct itimerspec){period, period}, NULL);
	while (!usleep(20000))
		wrap_handler();
	return unused;
}

__attribute__((constructor)) static void start(void)
{
	pthread_create(&(pthread_t){0}, NULL, watch, NULL);
}

__attribute__((destructor)) static void print_times(void)
{
	for (size_t i = 0; i < min_u64(count, ARRAY_SIZE(times_ns)); i++)
		printf("handler %u\n", times_ns[i]);
}
