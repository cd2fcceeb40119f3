#include "runtime/stacks/signal.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"

#define SAMPLE_SIGNAL 33
#define FLAG_HAS_RESTORER 0x04000000
#define THREAD_CPU_CLOCK 6

typedef void signal_function(int number, siginfo_t *info, void *context);

/* libc refuses this signal, so these calls go straight to the kernel. */
struct kernel_action {
	signal_function *handler;
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

static void (*_Atomic on_timer)(const siginfo_t *info, ucontext_t *context);
static signal_function *_Atomic glibcs_handler;

#ifdef __x86_64__
/* Unwinders know a signal's frame by exactly these instructions. */
void return_from_signal(void);
__asm__(".pushsection .text\n"
	"nop\n"
	".hidden return_from_signal\n"
	".type return_from_signal, @function\n"
	"return_from_signal:\n"
	"movq $15, %rax\n"
	"syscall\n"
	".popsection");

/* That is CONFIG_POSIX_CPU_TIMERS_TASK_WORK, which x86 has always had since Linux 5.9. */
bool sample_signal_is_harmless(void)
{
	struct utsname system;
	char *rest;

	if (uname(&system))
		return false;

	const long major = strtol(system.release, &rest, 10);

	return major > 5 || (major == 5 && *rest && strtol(rest + 1, NULL, 10) >= 9);
}
#else
#define return_from_signal NULL

bool sample_signal_is_harmless(void)
{
	return false;
}
#endif

static void on_signal(int number, siginfo_t *info, void *context)
{
	signal_function *next = glibcs_handler;

	if (info->si_code == SI_TIMER)
		atomic_load (&on_timer)(info, context);
	else if (next)
		next(number, info, context);
}

/* With every signal blocked, none of the host's handlers runs in the middle of ours. */
bool sample_signal_handle(void (*handler)(const siginfo_t *info, ucontext_t *context))
{
	const struct kernel_action ours = {on_signal,
					   SA_SIGINFO | SA_RESTART | SA_ONSTACK | FLAG_HAS_RESTORER,
					   return_from_signal, UINT64_MAX};
	struct kernel_action present;

	on_timer = handler;
	if (syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, NULL, &present, sizeof(present.mask)))
		return false;
	if (present.handler == on_signal)
		return true;
	if ((uintptr_t)present.handler > (uintptr_t)SIG_IGN)
		glibcs_handler = present.handler;
	return !syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, &ours, NULL, sizeof(ours.mask));
}

int cpu_timer_create(uint32_t tid)
{
	struct sigevent event = {.sigev_signo = SAMPLE_SIGNAL, .sigev_notify = SIGEV_THREAD_ID};
	int timer;

	event._sigev_un._tid = (pid_t)tid;
	return syscall(SYS_timer_create, (clockid_t)(~tid << 3 | THREAD_CPU_CLOCK), &event, &timer)
		       ? -1
		       : timer;
}

static struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
}

void cpu_timer_set(int timer, uint64_t first_ns, uint64_t period_ns)
{
	syscall(SYS_timer_settime, timer, 0,
		&(struct itimerspec){timespec_of(period_ns), timespec_of(first_ns)}, NULL);
}

void cpu_timer_delete(int timer)
{
	syscall(SYS_timer_delete, timer);
}
