#include "cli/run/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"
#include "cli/run/group_signal.h"

int run_child_fork(struct run_child *child, int own_signal)
{
	/* Not forwarded: the terminal sends its signals to both of us, and a fault is ours. */
	static const int left[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGWINCH,
				   SIGSEGV, SIGBUS,  SIGILL,  SIGFPE};
	sigset_t mask, old_mask;

	sigfillset(&mask);
	for (size_t i = 0; i < ARRAY_SIZE(left); i++)
		if (left[i] != own_signal)
			sigdelset(&mask, left[i]);
	sigprocmask(SIG_BLOCK, &mask, &old_mask);
	*child = (struct run_child){.signals = signalfd(-1, &mask, SFD_NONBLOCK | SFD_CLOEXEC)};

	/* If we inherited SIG_IGN, there would be no exit status to collect. */
	sighandler_t old_action = signal(SIGCHLD, SIG_DFL);

	child->pid = child->signals < 0 ? -1 : fork();

	int err = child->pid < 0 ? -errno : 0;

	if (!child->pid && own_signal)
		signal(own_signal, SIG_IGN);
	if (child->pid > 0) {
		child->group_signal = group_signal_start();
	} else {
		signal(SIGCHLD, old_action);
		sigprocmask(SIG_SETMASK, &old_mask, NULL);
	}
	return err;
}

unsigned run_child_take_signals(struct run_child *child, int own_signal)
{
	struct signalfd_siginfo info;
	unsigned own = 0;

	while (read(child->signals, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;
		bool had_it = group_signal_came(child->group_signal, number) &&
			      getpgid(child->pid) == getpgrp();
		bool from_us = (pid_t)info.ssi_pid == child->pid || (pid_t)info.ssi_pid == getpid();

		child->interrupted |= number == SIGINT || number == SIGQUIT || number == SIGTERM;
		if (number == own_signal)
			own++;
		else if (!child->ended && number != SIGCHLD && !had_it && !from_us)
			kill(child->pid, number);
	}
	if (!child->ended)
		child->ended = waitpid(child->pid, &child->wait_status, WNOHANG) == child->pid;
	return own;
}

int run_child_mirror_exit(const struct run_child *child)
{
	sigset_t mask;

	if (WIFEXITED(child->wait_status))
		return WEXITSTATUS(child->wait_status);

	int number = WTERMSIG(child->wait_status);
	setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* our core file would replace the child's */
	signal(number, SIG_DFL);
	sigemptyset(&mask);
	sigaddset(&mask, number);
	sigprocmask(SIG_UNBLOCK, &mask, NULL);
	raise(number);
	return 128 + number;
}
