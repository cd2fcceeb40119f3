/* Uses evtap.h in the way that its first argument names, says "done", and waits for a line. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <evtap.h>

#define CHECK(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(1)))

static const char *argument;
static atomic_int progress;

static void say_done(void)
{
	printf("done %d\n", getpid());
	fflush(stdout);
	getchar();
}

static pthread_t start(void *(*body)(void *))
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
	return thread;
}

/* 1000 of each: 9000 events. */
static void *use_everything(void *unused)
{
	for (int i = 0; i < 1000; i++) {
		EVTAP_SCOPE_IN("frontend", "outer");

		errno = EDOM;
		EVTAP_BEGIN("inner");
		EVTAP_END("inner");
		EVTAP_CACHE_HIT("frontend", "outer");
		EVTAP_COUNTER("turn", i);
		EVTAP_MARK("marked");
		evtap_trace("START 7 text");
		evtap_trace("STOP 7 text");
		evtap_trace(NULL);
#ifndef __SANITIZE_THREAD__ /* which changes errno as it looks up a suppression */
		CHECK(errno == EDOM);
#endif
	}
	return unused;
}

static void four_threads(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		threads[i] = start(use_everything);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

/* Any system call but the thread's own exit kills the process. */
static void *use_everything_confined(void *unused)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
	use_everything(NULL);
	progress = 1;
	syscall(SYS_exit, 0);
	return unused;
}

static void confined(void)
{
	start(use_everything_confined);
	while (!progress)
		usleep(1000);
}

static void *emit_and_sleep(void *unused)
{
	pthread_setname_np(pthread_self(), "sleeper");
	EVTAP_BEGIN("asleep");
	pause();
	return unused;
}

static void sleeper(void)
{
	start(emit_and_sleep);
}

/* Between the two lines that it waits for, the test stops the collector and lets it go again. */
static void flood(void)
{
	static char text[EVTAP_TEXT_MAX + 100];

	memset(text, 'x', sizeof(text) - 1);
	EVTAP_BEGIN("cut");
	say_done();
	for (int i = 0; i < 40000; i++)
		evtap_trace(text);
	for (int i = 0; i < 1000; i++)
		EVTAP_MARK("filler");
	EVTAP_END("cut");
	say_done();
	EVTAP_BEGIN("cut");
	EVTAP_END("cut");
}

static void *emit_for_ever(void *unused)
{
	for (;;)
		progress = !use_everything(NULL);
	return unused;
}

static void leave_early(void)
{
	for (int i = 0; i < 3; i++)
		start(emit_for_ever);
	while (!progress)
		usleep(100);
	exit(0);
}

static void forked(void)
{
	EVTAP_BEGIN("parent");
	EVTAP_END("parent");
	use_everything(NULL);

	pid_t child = fork();

	if (child) {
		int status;

		CHECK(waitpid(child, &status, 0) == child);
		exit(status != 0);
	}
	use_everything(NULL);
}

static void plug_in(void)
{
	for (int i = 0; i < 100; i++) {
		void *library = dlopen(argument, RTLD_NOW);

		CHECK(library);
		((int (*)(void))dlsym(library, "use_in_library"))();
		dlclose(library);
		CHECK(!dlopen(argument, RTLD_NOW | RTLD_NOLOAD));
	}
}

static void *leave_open(void *unused)
{
	EVTAP_BEGIN("left open");
	return unused;
}

static void short_threads(void)
{
	for (int i = 0; i < 2000; i++)
		pthread_join(start(leave_open), NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} uses[] = {
		{"four-threads", four_threads}, {"confined", confined},
		{"sleeper", sleeper},           {"flood", flood},
		{"leave-early", leave_early},   {"forked", forked},
		{"plug-in", plug_in},           {"short-threads", short_threads},
	};

	CHECK(argc > 1 && !dlerror());
	argument = argv[2];
	for (size_t i = 0; i < sizeof(uses) / sizeof(uses[0]); i++)
		if (strcmp(argv[1], uses[i].name) == 0)
			uses[i].run();
	say_done();
	return 0;
}
