/* Built with -finstrument-functions. Its first argument names what it does. */
#include <dlfcn.h>
#include <evtap.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static char **arguments;
static sigjmp_buf landing;
static volatile int sink, signals;
static ucontext_t home, away;

APART static void leaf(void)
{
	sink++;
}

static inline void inlined(void)
{
	leaf();
}

APART static void middle(void)
{
	EVTAP_SCOPE("scope");

	inlined();
	inlined();
}

APART static void nest(void)
{
	for (int i = 0; i < 1000; i++)
		middle();
}

/* Its frame is larger than those of the calls that were skipped before it. */
APART static void nap(void)
{
	volatile char large[8192];

	large[sink % sizeof(large)] = 0;
	usleep(200000);
}

APART static void naps(void)
{
	nap();
}

APART static void dive(int depth, void (*bottom)(void))
{
	if (depth > 1)
		dive(depth - 1, bottom);
	else
		bottom();
	sink++;
}

APART static void jump(void)
{
	EVTAP_SCOPE("cut short");

	siglongjmp(landing, 1);
}

APART static void jumps(void)
{
	for (volatile int i = 0; i < 100; i++) {
		if (!sigsetjmp(landing, 0))
			dive(5, jump);
	}
	nap();
}

APART static void jump_unseen(void)
{
	if (!sigsetjmp(landing, 0))
		dive(5, jump);
	usleep(200000);
}

APART static void quit(void)
{
	exit(0);
}

APART static void exits(void)
{
	dive(50, quit);
}

APART static void deep(void)
{
	dive(atoi(arguments[2]), leaf);
	nest();
}

APART static void end_thread(void)
{
	pthread_exit(NULL);
}

APART static void *worker(void *unused)
{
	dive(200, leaf);
	dive(3, end_thread);
	return unused;
}

/* More, in all, than there are stacks of calls. */
APART static void threads(void)
{
	pthread_t ids[4];

	for (int round = 0; round < 300; round++) {
		for (int i = 0; i < 4; i++)
			pthread_create(&ids[i], NULL, worker, NULL);
		for (int i = 0; i < 4; i++)
			pthread_join(ids[i], NULL);
	}
}

APART static void wait_for_line(void)
{
	printf("done %d\n", getpid());
	fflush(stdout);
	getchar();
}

APART static void forks(void)
{
	if (fork()) {
		wait(NULL);
		return;
	}
	nest();
	wait_for_line();
}

APART static void serve(void)
{
	do {
		wait_for_line();
		for (int i = atoi(arguments[2]); i > 0; i--)
			leaf();
	} while (!feof(stdin));
}

APART static void on_alarm(int number)
{
	signals += number == SIGALRM;
	inlined();
}

/* The handler's stack lies above that of the calls that it interrupts. */
APART static void interrupted(void)
{
	int calls = 0;

	sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_ONSTACK},
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
	for (; signals < 100 && calls < 100000; calls++)
		dive(3, leaf);
	signal(SIGALRM, SIG_IGN);
	printf("%d %d\n", calls, signals);
}

APART static void alarms(void)
{
	char stack[1 << 16];

	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
	interrupted();
}

APART static void yield(void)
{
	swapcontext(&away, &home);
}

APART static void coroutine(void)
{
	for (int i = 0; i < 100; i++)
		dive(3, yield);
}

APART static void resume(void)
{
	swapcontext(&home, &away);
	leaf();
}

APART static void coroutines(void)
{
	static char low[1 << 16];
	char high[sizeof(low)];

	for (int round = 0; round < 2; round++) {
		getcontext(&away);
		away.uc_stack = (stack_t){.ss_sp = round ? high : low, .ss_size = sizeof(low)};
		away.uc_link = &home;
		makecontext(&away, coroutine, 0);
		for (int i = 0; i <= 100; i++)
			resume();
	}
	nap();
}

APART static void plugins(void)
{
	for (char **path = arguments + 2; *path; path++) {
		void *plugin = dlopen(*path, RTLD_NOW);
		void (*entry)(void) = (void (*)(void))dlsym(plugin, "entry");

		printf("%p\n", (void *)entry);
		entry();
		dlclose(plugin);
	}
}

int main(int count, char **words)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{"nest", nest},     {"naps", naps},       {"jumps", jumps},
		{"exits", exits},   {"deep", deep},       {"jump_unseen", jump_unseen},
		{"forks", forks},   {"threads", threads}, {"coroutines", coroutines},
		{"alarms", alarms}, {"plugins", plugins}, {"serve", serve},
	};

	arguments = words;
	for (size_t i = 0; count > 1 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (!strcmp(words[1], modes[i].name))
			modes[i].run();
	}
	return 0;
}
