/* Steps that start, replace, wait for and end processes. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <evtap.h>

#include "steps.h"

static long report(long child)
{
	int status;

	if (child < 0 || waitpid((pid_t)child, &status, 0) < 0)
		return -1;
	return say("child's status %#x\n", status);
}

static long fork_by(const char *way)
{
	if (is(way, "_Fork"))
		return _Fork();
	return is(way, "raw") ? raw_syscall(SYS_clone, SIGCHLD, 0, 0) : fork();
}

/* The child takes the steps that are left. The parent waits for it, and returns from main(). */
STEP(go_on_in_child)
{
	long child = fork_by(first);

	while (child && *steps_left)
		steps_left++;
	return child ? report(child) : 0;
}

/* The child works and exits. The parent waits for it, and goes on. */
STEP(work_in_child)
{
	long child = fork_by(first);

	if (child)
		return report(child);
	work();
	if (is(second, "exit"))
		exit(0);
	_exit(0);
}

STEP(work_in_vfork_child)
{
	/* NOLINTBEGIN(clang-analyzer-*): programs do this, though POSIX forbids it. */
	pid_t child = vfork();

	if (!child) {
		work();
		if (is(first, "exec"))
			execl("/proc/self/exe", "steps", "work", NULL);
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-*) */
	return report(child);
}

static int work_and_return(UNUSED void *argument)
{
	return work() < 0;
}

STEP(work_in_clone_with_our_memory)
{
	static _Alignas(16) char stack[1 << 16];

	return report(clone(work_and_return, stack + sizeof(stack), CLONE_VM | SIGCHLD, NULL));
}

/* Each child is killed while it emits events. */
STEP(kill_busy_children)
{
	for (long i = 0; i < number(first); i++) {
		pid_t child = fork();

		if (!child)
			for (;;)
				EVTAP_CACHE_HIT("", "doomed");
		usleep(300);
		if (child < 0 || kill(child, SIGKILL) || waitpid(child, NULL, 0) < 0)
			return -1;
	}
	return 0;
}

STEP(become_daemon)
{
	return daemon(0, 1);
}

/* The new program takes the steps that are left. */
STEP(exec_self)
{
	*--steps_left = "steps";
	return execve("/proc/self/exe", steps_left,
		      is(first, "clean") ? (char *[]){NULL} : environ);
}

/* The arguments that are left are a command. */
STEP(become_command)
{
	return execv(*steps_left, steps_left);
}

STEP(run_shell)
{
	return say("system() gave %#x\n", system("exit 3")); /* NOLINT(cert-env33-c) */
}

/* Waits until there is no child left, as an init process does. */
STEP(reap_all)
{
	int count = 0;

	for (int i = 0; i < 3; i++)
		if (!fork())
			_exit(work() < 0);
	while (waitpid(-1, NULL, is(first, "clones") ? __WALL : 0) > 0)
		count++;
	return say("reaped %d, then %d\n", count, errno);
}

STEP(become_subreaper)
{
	return prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static volatile sig_atomic_t forks_done;

static void fork_and_wait(UNUSED int signal)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	waitpid(child, NULL, 0);
	forks_done++;
}

static void fork_and_exit(int signal)
{
	fork_and_wait(signal);
	_exit(70);
}

/* The signals mostly come while malloc() or free() is running. */
STEP(fork_in_handlers)
{
	signal(SIGALRM, fork_and_wait);
	while (forks_done < number(first)) {
		const int before = forks_done;

		setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
		while (forks_done == before) {
			void *volatile block = malloc(5000);

			free(block);
		}
	}
	return 0;
}

STEP(fork_at_crash)
{
	return signal(SIGSEGV, fork_and_exit) == SIG_ERR ? -1 : 0;
}

static void exit_in_handler(UNUSED int signal)
{
	exit(7); /* NOLINT(bugprone-signal-handler,cert-sig30-c): programs do this */
}

static void *work_after_main(void *main_thread)
{
	pthread_join(*(pthread_t *)main_thread, NULL);
	work();
	return NULL;
}

static void *work_in_thread(UNUSED void *argument)
{
	work();
	return NULL;
}

STEP(run_thread)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, work_in_thread, NULL);
	return errno ? -1 : pthread_join(thread, NULL);
}

STEP(end)
{
	static pthread_t main_thread, other;

	main_thread = pthread_self();
	if (is(first, "exit"))
		exit(7);
	if (is(first, "_exit"))
		_exit(7);
	if (is(first, "quick_exit"))
		quick_exit(7);
	if (is(first, "exit_group"))
		raw_syscall(SYS_exit_group, 7, 0, 0);
	if (is(first, "exit_thread"))
		raw_syscall(SYS_exit, 7, 0, 0);
	if (is(first, "exit_in_handler") && signal(SIGTERM, exit_in_handler) != SIG_ERR)
		raise(SIGTERM);
	if (is(first, "pthread_exit") &&
	    !pthread_create(&other, NULL, work_after_main, &main_thread))
		pthread_exit(NULL);
	if (is(first, "abort"))
		abort();
	if (is(first, "segv"))
		*(volatile int *)NULL = 0; /* NOLINT(clang-analyzer-core.NullDereference) */
	if (is(first, "kill"))
		raise(SIGKILL);
	errno = EINVAL;
	return -1;
}

/* As a terminal does for Ctrl-C. */
STEP(signal_group)
{
	signal(SIGINT, SIG_IGN);
	return kill(0, SIGINT);
}

const struct named_step process_steps[] = {
	{"in-child", go_on_in_child},
	{"child", work_in_child},
	{"vfork", work_in_vfork_child},
	{"clone-vm", work_in_clone_with_our_memory},
	{"kill-children", kill_busy_children},
	{"daemon", become_daemon},
	{"exec", exec_self},
	{"become", become_command},
	{"system", run_shell},
	{"reap", reap_all},
	{"subreaper", become_subreaper},
	{"fork-in-handlers", fork_in_handlers},
	{"fork-at-crash", fork_at_crash},
	{"thread", run_thread},
	{"end", end},
	{"signal-group", signal_group},
	{NULL},
};
