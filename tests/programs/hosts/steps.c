#include "steps.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <evtap.h>

enum {
	STATUS_BAD_STEP = 98,
	STATUS_STEP_FAILED = 99,
};

char **steps_left;

long say(const char *format, ...)
{
	char line[512];
	va_list arguments;

	va_start(arguments, format);

	int length = vsnprintf(line, sizeof(line), format, arguments);

	va_end(arguments);
	return write(STDOUT_FILENO, line, length);
}

bool is(const char *word, const char *other)
{
	return strcmp(word, other) == 0;
}

long number(const char *text)
{
	return strtol(text, NULL, 0);
}

long look_up(const struct named_value *list, const char *name)
{
	for (; list->name; list++)
		if (is(list->name, name))
			return list->value;
	say("unknown word: %s\n", name);
	_exit(STATUS_BAD_STEP);
}

long raw_syscall(long call, long first, long second, long third)
{
#ifdef __x86_64__
	long result = call;

	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(first), "S"(second), "d"(third)
			 : "rcx", "r11", "memory");
#else
	register long x8 __asm__("x8") = call, x0 __asm__("x0") = first;
	register long x1 __asm__("x1") = second, x2 __asm__("x2") = third;

	__asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");

	long result = x0;
#endif
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

long work(void)
{
	errno = EDOM;
	for (int i = 0; i < 100; i++) {
		EVTAP_SCOPE("work");
	}
	return errno == EDOM ? say("worked\n") : -1;
}

STEP(do_work)
{
	return work();
}

STEP(open_span)
{
	EVTAP_BEGIN("unfinished");
	return 0;
}

STEP(nap)
{
	return usleep(number(first) * 1000);
}

/* Waits for a byte on stdin, or for its end. */
STEP(rest)
{
	char byte;

	say("resting\n");
	return read(STDIN_FILENO, &byte, 1);
}

/* More events than the rings hold. */
STEP(flood)
{
	for (int i = 0; i < 3000000; i++)
		EVTAP_CACHE_HIT("", "flood");
	return 0;
}

STEP(allocate)
{
	size_t size = number(first) << 10;

	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
			       MAP_FAILED
		       ? -1
		       : 0;
}

STEP(close_descriptors)
{
	return close_range(number(first), ~0U, 0);
}

static int count_entries(const char *path)
{
	DIR *folder = opendir(path);
	int count = -2;

	while (folder && readdir(folder))
		count++;
	if (folder)
		closedir(folder);
	return count;
}

/* Prints what a program can easily notice about itself. */
STEP(show)
{
	unsigned long blocked[16] = {0}, pending[16] = {0};
	struct sigaction on_child;
	int subreaper = 0;
	char name[16] = "";

	sigprocmask(SIG_BLOCK, NULL, (sigset_t *)blocked);
	sigpending((sigset_t *)pending);
	sigaction(SIGCHLD, NULL, &on_child);
	prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
	prctl(PR_GET_NAME, name);
	say("%s: threads %d, single %d, descriptors %d\n", name, count_entries("/proc/self/task"),
	    __libc_single_threaded, count_entries("/proc/self/fd"));
	say("blocked %lx, pending %lx, SIGCHLD default %d\n", *blocked, *pending,
	    on_child.sa_handler == SIG_DFL);
	return say("subreaper %d, dumpable %d, no_new_privs %d, policy %d, umask %o, dlerror %d\n",
		   subreaper, prctl(PR_GET_DUMPABLE), prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0),
		   sched_getscheduler(0), umask(022), !!dlerror());
}

static sigjmp_buf way_out;

static void jump_out(UNUSED int signal)
{
	siglongjmp(way_out, 1);
}

/* A signal handler leaves by siglongjmp(), often from the middle of an event. */
STEP(jump_out_of_events)
{
	static volatile long jumps;

	signal(SIGALRM, jump_out);
	sigsetjmp(way_out, 1);
	if (++jumps > number(first))
		return 0;
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, NULL);
	for (;;)
		EVTAP_CACHE_HIT("", "interrupted");
}

static const struct named_step basic_steps[] = {
	{"work", do_work},
	{"open-span", open_span},
	{"nap", nap},
	{"rest", rest},
	{"flood", flood},
	{"allocate-kb", allocate},
	{"close-from", close_descriptors},
	{"show", show},
	{"jump-out", jump_out_of_events},
	{NULL},
};

static const struct named_step *find_step(const char *name)
{
	const struct named_step *lists[] = {basic_steps,   interrupt_steps, process_steps,
					    sandbox_steps, seccomp_steps,   socket_steps};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (const struct named_step *step = lists[i]; step->name; step++)
			if (is(step->name, name))
				return step;
	say("unknown step: %s\n", name);
	_exit(STATUS_BAD_STEP);
}

int main(UNUSED int argc, char **argv)
{
	for (steps_left = argv + 1; *steps_left;) {
		char *second = *steps_left++;
		const char *name = strsep(&second, ":"), *first = strsep(&second, ":");

		if (find_step(name)->run(first ? first : "", second ? second : "") < 0) {
			say("%s failed: %s\n", name, strerrorname_np(errno));
			_exit(STATUS_STEP_FAILED);
		}
	}
	return 0;
}
