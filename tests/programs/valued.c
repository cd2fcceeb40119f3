/* A program with no evtap in it, whose probes have arguments. It does each line of stdin, "WHAT
 * NUMBER TEXT". */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>

/* Weak, so that the compiler keeps each call, with all its arguments. */
#define KEPT(declaration)                                                                          \
	declaration;                                                                               \
	__attribute__((weak, noinline)) declaration

struct valued_job {
	long id;
	const char *text;
	struct valued_job *parent;
};

static volatile long sink;
int table[4] = {10, -20, 30, 40};

KEPT(void handle(int number, const char *text, const struct valued_job *job))
{
	sink = number + !text + !job;
}

KEPT(void take_eight(long a, long b, long c, long d, long e, long f, long g, int h))
{
	sink = a + b + c + d + e + f + g + h;
}

KEPT(long job_open(long id))
{
	sink = id;
	return id + 100;
}

KEPT(void job_close(long ticket, long id))
{
	sink = ticket - id;
}

/* Each form of operand that gcc or clang writes, whichever of them compiles this. */
static void fire_forms(void)
{
	/* clang-format off */
	__asm__ volatile("mov $-2, %%rax; mov $0x1234, %%ebx; mov $2, %%ecx; lea table(%%rip), %%rdx;"
			 "mov $-7, %%r9; mov $200, %%esi; lea 8(%%rdx), %%rdi\n"
		STAP_PROBE_ASM(shop, registers, -8@%%rax 4@%%eax -2@%%ax 1@%%bh 1@%%bl -4@%%r9d 1@%%r9b -1@%%sil)
		STAP_PROBE_ASM(shop, constants, -4@$-5 8@$0x10 4@$-1 -8@$5000000000)
		STAP_PROBE_ASM(shop, memory, -4@(%%rdx) -4@-4(%%rdi) -4@4(%%rdx,%%rcx,4) 1@2(%%rdx,%%rcx) -4@table(%%rip) -4@8+table(%%rip) -4@table+12(%%rip) -4@0(,%%rdx,1))
		STAP_PROBE_ASM(shop, odd, 8f@%%xmm0 -4@gone(%%rip) -4@%%fs:own@tpoff -4@%%eax)
		::: "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r9", "memory");
	/* clang-format on */
	DTRACE_PROBE(shop, end);
}

static void *close_elsewhere(void *id)
{
	job_close((long)id + 100, (long)id);
	return NULL;
}

static void run(const char *what, long number, const char *text)
{
	struct valued_job parent = {-number, text}, job = {number, text, &parent};
	pthread_t thread;

	if (!strcmp(what, "handle")) {
		handle((int)number, *text ? text : NULL, &job);
	} else if (!strcmp(what, "many")) {
		for (long i = 0; i < number; i++)
			handle((int)i, text, &job);
	} else if (!strcmp(what, "eight")) {
		take_eight(1, 2, 3, 4, 5, 6, 7, -8);
	} else if (!strcmp(what, "forms")) {
		fire_forms();
	} else if (!strcmp(what, "open")) {
		DTRACE_PROBE3(shop, job__start, number, text, (short)-number);
		job_open(number);
	} else if (!strcmp(what, "flood")) {
		for (long i = 0; i < number; i++)
			DTRACE_PROBE3(shop, job__start, i, text, 0);
	} else if (!strcmp(what, "close")) {
		job_close(number + 100, number);
		DTRACE_PROBE2(shop, job__done, 0, number);
	} else if (!strcmp(what, "abort")) {
		DTRACE_PROBE2(shop, job__abort, 0, number);
	} else if (!strcmp(what, "thread")) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		if (!pthread_create(&thread, NULL, close_elsewhere, (void *)number))
			pthread_join(thread, NULL);
	}
}

int main(void)
{
	static char line[1 << 14];

	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line;
		const char *what = strsep(&rest, " \n");
		const long number = strtol(rest, &rest, 10);

		rest[strcspn(rest, "\n")] = '\0';
		run(what, number, rest + (*rest == ' '));
		puts("done");
		fflush(stdout);
	}
	return 0;
}
