/* Steps that use CPU time where a sampler's signal would do harm. Each takes milliseconds of it. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <threads.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/clock.h"
#include "steps.h"

#define PAGE 4096
#define SMALL_STACK_BYTES 1024

static atomic_bool is_over;

static void burn_ns(uint64_t ns)
{
	for (const uint64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + ns;
	     clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
		for (volatile int i = 0; i < 1000; i++)
			continue;
}

STEP(burn)
{
	errno = EDOM;
	burn_ns(number(first) * NS_PER_MS);
	return errno == EDOM ? 0 : -1;
}

/* With no system call and no clock: about so long. */
STEP(spin_blindly)
{
	for (volatile long i = 0, end = number(first) * 500000; i < end; i++)
		continue;
	return 0;
}

static void *burn_until_over(void *unused)
{
	while (!is_over)
		continue;
	return unused;
}

/* None of these calls is restarted after a handler. Every signal is blocked outside them. */
STEP(wait_briefly)
{
	const struct timespec moment = {.tv_nsec = 1000};
	const int poller = epoll_create1(0);
	sigset_t all, none, before;
	struct epoll_event event;
	pthread_t other;
	long failures = 0;

	sigfillset(&all);
	sigemptyset(&none);
	pthread_create(&other, NULL, burn_until_over, NULL);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	for (const uint64_t end_ns =
		     clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + number(first) * NS_PER_MS;
	     clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;) {
		burn_ns(200 * NS_PER_US);
		failures += nanosleep(&moment, NULL) != 0;
		failures += ppoll(NULL, 0, &moment, &none) != 0;
		failures += epoll_pwait(poller, &event, 1, 0, &none) != 0;
		failures += sigtimedwait(&all, NULL, &moment) != -1 || errno != EAGAIN;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	is_over = true;
	pthread_join(other, NULL);
	close(poller);
	return say("%ld calls failed\n", failures);
}

static volatile sig_atomic_t ticks[NSIG];

static void count_tick(int signal)
{
	ticks[signal]++;
}

/* A profiler of its own, on each kind of timer, after it has taken every signal that it can. */
STEP(profile_itself)
{
	static char stack[16384];
	const struct itimerval often = {{0, 5000}, {0, 5000}};
	const struct sigaction counting = {.sa_handler = count_tick, .sa_flags = SA_ONSTACK};
	timer_t timer;
	int strays = 0;

	sigaltstack(&(stack_t){stack, 0, sizeof(stack)}, NULL);
	for (int signal = 1; signal < NSIG; signal++)
		sigaction(signal, &counting, NULL);
	if (setitimer(ITIMER_PROF, &often, NULL) || setitimer(ITIMER_VIRTUAL, &often, NULL) ||
	    timer_create(CLOCK_THREAD_CPUTIME_ID,
			 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN},
			 &timer) ||
	    timer_settime(timer, 0, &(struct itimerspec){{0, 5000000}, {0, 5000000}}, NULL))
		return -1;
	burn_ns(number(first) * NS_PER_MS);
	while (!ticks[SIGPROF] || !ticks[SIGVTALRM] || !ticks[SIGRTMIN])
		continue;
	for (int signal = 1; signal < NSIG; signal++)
		strays += signal == SIGPROF || signal == SIGVTALRM || signal == SIGRTMIN
				  ? 0
				  : ticks[signal];
	return say("%d stray signals\n", strays);
}

static void spin(void)
{
	while (!is_over)
		continue;
}

static void *run_coroutine(void *pages)
{
	ucontext_t caller, coroutine;

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){(char *)pages + PAGE, 0, SMALL_STACK_BYTES};
	coroutine.uc_link = &caller;
	makecontext(&coroutine, spin, 0);
	swapcontext(&caller, &coroutine);
	return NULL;
}

/* A signal's frame would not fit there, and the pages on both sides cannot be touched. */
STEP(burn_on_small_stack)
{
	char *pages = mmap(NULL, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attributes;
	pthread_t thread;
	clockid_t clock;

	is_over = false;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
	if (mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE) ||
	    (errno = pthread_create(&thread, &attributes, run_coroutine, pages)))
		return -1;
	pthread_getcpuclockid(thread, &clock);
	while (clock_read_ns(clock) < number(first) * NS_PER_MS)
		usleep(1000);
	is_over = true;
	return -pthread_join(thread, NULL);
}

static int burn_a_little(void *result)
{
	burn_ns(NS_PER_MS);
	return *(int *)result;
}

/* C11's threads, each too short for a whole period of the sampler. */
STEP(burn_in_many_threads)
{
	for (int i = 0, result; i < number(first); i++) {
		thrd_t thread;

		if (thrd_create(&thread, burn_a_little, &i) != thrd_success ||
		    thrd_join(thread, &result) != thrd_success || result != i)
			return -1;
	}
	return 0;
}

static void *burn_until_cancelled(void *unused)
{
	/* NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous) */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
	for (;;)
		continue;
	return unused;
}

/* glibc tells the other threads of a new user, and of a cancellation, by signals of its own. */
STEP(change_user_beside_thread)
{
	pthread_t thread;
	void *result;

	if ((errno = pthread_create(&thread, NULL, burn_until_cancelled, NULL)))
		return -1;
	for (long i = 0; i < number(first); i += 10) {
		burn_ns(10 * NS_PER_MS);
		if (setuid(getuid()))
			return -1;
	}
	pthread_cancel(thread);
	pthread_join(thread, &result);
	return say("cancelled %d\n", result == PTHREAD_CANCELED);
}

const struct named_step interrupt_steps[] = {
	{"burn", burn},
	{"spin", spin_blindly},
	{"wait-briefly", wait_briefly},
	{"profile-itself", profile_itself},
	{"small-stack", burn_on_small_stack},
	{"many-threads", burn_in_many_threads},
	{"change-user", change_user_beside_thread},
	{NULL},
};
