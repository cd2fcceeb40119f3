/*
 * Uses the CPU under known stacks. Usage: unwound MILLISECONDS PLUGIN SCENE...
 * Each scene takes so much of a thread's CPU time. The scene "wait" reads a line first.
 */
#include <alloca.h>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <dlfcn.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define KEPT extern "C" __attribute__((noinline))

static long length_ns;
static volatile unsigned long sink;

static long cpu_ns()
{
	timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEPT void spin()
{
	for (const long end_ns = cpu_ns() + length_ns; cpu_ns() < end_ns;) {
		for (int i = 0; i < 100000; i++)
			sink = sink + i;
	}
}

/* This frame can be found only through rbp. */
KEPT void with_alloca()
{
	static_cast<volatile char *>(alloca(100 + sink % 100))[0] = 1;
	spin();
}

KEPT void in_thread()
{
	with_alloca();
}

KEPT void in_child()
{
	spin();
}

KEPT void on_signal(int)
{
	spin();
}

KEPT void read_clock()
{
	timespec now;

	for (const long end_ns = cpu_ns() + length_ns; cpu_ns() < end_ns;) {
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
	}
}

KEPT void with_large_frame()
{
	volatile char bytes[100000];

	bytes[sink % sizeof(bytes)] = 1;
	spin();
}

KEPT void pong(int depth);

KEPT void ping(int depth)
{
	depth ? pong(depth - 1) : spin();
}

KEPT void pong(int depth)
{
	ping(depth);
	sink = depth;
}

/* It has a frame pointer, and no unwinding tables. */
extern "C" void without_tables(void (*work)());
#ifdef __x86_64__
asm(".pushsection .text\n"
    ".type without_tables, @function\n"
    "without_tables: push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret\n"
    ".size without_tables, . - without_tables\n"
    ".popsection");
#else /* Only x86-64 is sampled. */
void without_tables(void (*work)())
{
	work();
}
#endif

int main(int count, char **arguments)
{
	length_ns = atol(arguments[1]) * 1000000;
	for (int i = 3; i < count; i++) {
		const std::string scene = arguments[i];

		if (scene == "wait") {
			puts("waiting");
			fflush(stdout);
			getchar();
		} else if (scene == "plain") {
			with_alloca();
		} else if (scene == "thread") {
			std::thread(in_thread).join();
		} else if (scene == "signal") {
			signal(SIGUSR1, on_signal);
			raise(SIGUSR1);
		} else if (scene == "vdso") {
			read_clock();
		} else if (scene == "large") {
			with_large_frame();
		} else if (scene == "deep") {
			ping(150);
		} else if (scene == "untabled") {
			without_tables(spin);
		} else if (scene == "plugin") {
			reinterpret_cast<void (*)(void (*)())>(
				dlsym(dlopen(arguments[2], RTLD_NOW), "in_plugin"))(spin);
		} else if (scene == "fork") {
			if (!fork()) {
				in_child();
				exit(0);
			}
			wait(nullptr);
		} else if (scene == "nobody") {
			if (setgid(65534) || setuid(65534))
				return 1;
		} else if (scene == "exec") {
			for (int kept = 0; kept < 3; kept++)
				arguments[i - kept] = arguments[2 - kept];
			execv(arguments[0], arguments + i - 2);
			return 1;
		}
	}
	return 0;
}
