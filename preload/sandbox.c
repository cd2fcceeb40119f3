#include "preload/sandbox.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "preload/hook.h"
#include "preload/requests.h"
#include "runtime/rings.h"
#include "runtime/stacks/sampling.h"

static atomic_bool has_filter, has_no_clock;

bool sandbox_is_known(void)
{
	return atomic_load(&has_filter) || atomic_load(&has_no_clock);
}

bool sandbox_allows_calls(void)
{
	return !sandbox_is_known();
}

bool sandbox_allows_clock(void)
{
	return !atomic_load(&has_no_clock);
}

static void note_seccomp(bool stops_clock)
{
	atomic_store(stops_clock ? &has_no_clock : &has_filter, true);
	if (rings.memory)
		member_set(rings_own_slot(), stops_clock ? MEMBER_HAS_NO_CLOCK : MEMBER_SANDBOXED);
	if (stops_clock)
		member_leave();
}

static bool restricts(long option, long argument)
{
	return option == PR_SET_SECCOMP || (option == PR_SET_TSC && argument == PR_TSC_SIGSEGV);
}

static void note_prctl(long option, long argument)
{
	if (restricts(option, argument))
		note_seccomp(option == PR_SET_TSC || argument == SECCOMP_MODE_STRICT);
}

typedef int prctl_function(int option, long second, long third, long fourth, long fifth);
HOOK(prctl_function, prctl);

int hook_prctl(int option, long second, long third, long fourth, long fifth)
{
	if (restricts(option, second))
		sampling_stop();

	const int result = NEXT(prctl)(option, second, third, fourth, fifth);

	if (!result)
		note_prctl(option, second);
	return result;
}

#ifdef __x86_64__ /* Elsewhere a process can always read the clock. */
typedef long syscall_function(long number, long a, long b, long c, long d, long e, long f);

syscall_function watch_syscall;
AT_LOAD static void *_Atomic next_syscall __attribute__((used));

/* Calls such as clone and vfork must find the stack as their caller left it, so this only jumps. */
#define TEXT_(number) #number
#define TEXT(number) TEXT_(number)
__asm__(".pushsection .text\n"
	".globl syscall\n"
	".type syscall, @function\n"
	"syscall:\n"
	".cfi_startproc\n"
	"endbr64\n"
	"cmpl $" TEXT(
		SYS_seccomp) ", %edi\n"
			     "je watch_syscall\n"
			     "cmpl $" TEXT(
				     SYS_prctl) ", %edi\n"
						"je watch_syscall\n"
						"cmpl $" TEXT(
							SYS_close) ", %edi\n"
								   "je watch_syscall\n"
								   "movq next_syscall(%rip), %r11\n"
								   "testq %r11, %r11\n"
								   "jz watch_syscall\n"
								   "jmp *%r11\n"
								   ".cfi_endproc\n"
								   ".popsection");

long watch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (number == SYS_close) /* as libuv closes its sockets */
		requests_close_descriptor((int)a);
	if ((number == SYS_prctl && restricts((int)a, b)) ||
	    (number == SYS_seccomp && (int)a <= SECCOMP_SET_MODE_FILTER))
		sampling_stop();

	const long result = ((syscall_function *)hook_find_next(&next_syscall, "syscall"))(
		number, a, b, c, d, e, f);

	if (result >= 0 && number == SYS_prctl)
		note_prctl((int)a, b);
	if (result >= 0 && number == SYS_seccomp && (int)a <= SECCOMP_SET_MODE_FILTER)
		note_seccomp((int)a == SECCOMP_SET_MODE_STRICT);
	return result;
}
#endif

/* dlsym() is not safe in a signal handler, where a first call might come. */
__attribute__((constructor)) static void find_functions(void)
{
	(void)NEXT(prctl);
#ifdef __x86_64__
	hook_find_next(&next_syscall, "syscall");
#endif
}
