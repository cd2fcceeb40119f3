/* A traced program that does, in order, the things that its arguments name. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <evtap.h>

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			printf("line %d: not %s\n", __LINE__, #condition);                         \
			_exit(1);                                                                  \
		}                                                                                  \
	} while (0)

static char **words;
static int errno_at_start;
static volatile sig_atomic_t signals_caught;

static const char *next_word(void)
{
	CHECK(*words);
	return *words++;
}

static int next_number(void)
{
	return (int)strtol(next_word(), NULL, 10);
}

static void spans(void)
{
	for (int left = next_number(); left; left--) {
		EVTAP_SCOPE("work");
	}
}

/* So many different names, which makes a large snapshot. */
static void names(void)
{
	char text[256];

	for (int i = 2 * next_number(); i; i--) {
		snprintf(text, sizeof(text), "%s name%0200d", i % 2 ? "STOP" : "START",
			 (i + 1) / 2);
		evtap_trace(text);
		if (i % 200 == 0)
			usleep(10000);
	}
}

/* Prints the pid, and waits for a line. */
static void rest(void)
{
	char byte;

	printf("%d\n", getpid());
	CHECK(read(STDIN_FILENO, &byte, 1) == 1);
}

static void *emit_for_ever(void *unused)
{
	for (unsigned i = 0;; i++) {
		EVTAP_SCOPE("busy");
		if (i % 16 == 0)
			usleep(200);
	}
	return unused;
}

static void emitters(void)
{
	pthread_t thread;

	for (int left = next_number(); left; left--)
		CHECK(!pthread_create(&thread, NULL, emit_for_ever, NULL));
}

static void reap(pid_t child)
{
	int status;

	CHECK(child > 0 && wait(&status) == child && status == 0);
	CHECK(waitpid(-1, NULL, __WALL) == -1 && errno == ECHILD);
}

static void many_forks(void)
{
	for (int left = next_number(); left; left--) {
		pid_t child = fork();

		if (!child) {
			EVTAP_MARK("child");
			if (left % 3 == 0)
				exit(0);
			if (left % 3 == 1)
				execl("/bin/true", "true", NULL);
			_exit(0);
		}
		reap(child);
	}
}

/* The child takes the remaining steps; the parent waits for it and exits. */
static void fork_and_wait(void)
{
	pid_t child = fork();

	if (child) {
		reap(child);
		exit(0);
	}
}

static void detach(void)
{
	CHECK(!daemon(0, 1));
}

static void replace(void)
{
	CHECK(!execvp(*words, words));
}

static void shell(void)
{
	CHECK(system(next_word()) == 0); /* NOLINT(cert-env33-c) */
}

static void change_folder(void)
{
	CHECK(!chdir(next_word()));
}

static void become_user(void)
{
	CHECK(!setuid(next_number()));
}

static void borrow_user(void)
{
	CHECK(!seteuid(next_number()));
}

/* Closes every descriptor above the one given, and puts a file in the next 60 places. */
static void take_descriptors(void)
{
	int first = next_number() + 1;

	CHECK(!close_range(first, ~0U, 0));
	CHECK(open(next_word(), O_WRONLY | O_CREAT | O_APPEND, 0600) == first);
	for (int fd = first + 1; fd < first + 60; fd++)
		CHECK(dup2(first, fd) == fd);
}

static void close_one(void)
{
	CHECK(!close(next_number()));
}

static void limit_file_size(void)
{
	CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100}));
}

static void raise_signals(void)
{
	sigset_t mask;

	for (int left = next_number(); left; left--) {
		errno = ENOTTY;
		CHECK(!raise(SIGUSR2) && errno == ENOTTY);
	}
	CHECK(!pthread_sigmask(SIG_SETMASK, NULL, &mask) && sigisemptyset(&mask));
}

static void count_signal(int number)
{
	signals_caught += number == SIGUSR2;
}

static void catch_signals(void)
{
	int count = next_number();

	CHECK(signal(SIGUSR2, count_signal) != SIG_ERR);
	for (int i = 0; i < count; i++)
		CHECK(!kill(getpid(), SIGUSR2));
	CHECK(signals_caught == count);
}

/* A signal sent to the process goes to any thread that does not block it. */
static void await_signals(void)
{
	struct signalfd_siginfo info;
	sigset_t all;
	int number;

	sigfillset(&all);
	CHECK(!pthread_sigmask(SIG_BLOCK, &all, NULL));

	int fd = signalfd(-1, &all, 0);

	for (int left = next_number(); left; left--) {
		CHECK(!kill(getpid(), SIGUSR2) && !sigwait(&all, &number) && number == SIGUSR2);
		CHECK(!kill(getpid(), SIGTERM) && read(fd, &info, sizeof(info)) > 0);
	}
}

static void *outlive_main(void *main_thread)
{
	CHECK(!pthread_join(*(pthread_t *)main_thread, NULL));
	rest();
	CHECK(!setvbuf(stdout, NULL, _IOFBF, BUFSIZ));
	printf("flushed by exit\n");
	return NULL;
}

static void end_main_thread(void)
{
	static pthread_t main_thread, other;

	main_thread = pthread_self();
	CHECK(!pthread_create(&other, NULL, outlive_main, &main_thread));
	pthread_exit(NULL);
}

static void check_errno(void)
{
	CHECK(!errno_at_start);
}

static void change_root(void)
{
	CHECK(!chroot(next_word()));
}

/* Dies of that signal inside a span, or with 0 leaves with no exit handlers. */
static void die(void)
{
	const int number = next_number();
	EVTAP_SCOPE("doomed");

	raise(number);
	_exit(0);
}

/* The child goes on with the steps, as the first process of a new pid namespace. */
static void fork_into_namespace(void)
{
	CHECK(!unshare(CLONE_NEWPID));
	fork_and_wait();
}

static void drop_capabilities(void)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};

	CHECK(!syscall(SYS_capset, &header, (struct __user_cap_data_struct[2]){0}));
}

/* Writes random bytes all over the memory that it shares with its collector, for a while. */
static void scribble(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned short seed[3] = {next_number()};
	char line[512], *rest;

	while (fgets(line, sizeof(line), maps) && !strstr(line, "memfd:evtap"))
		continue;
	CHECK(!feof(maps) && !fclose(maps));

	uint8_t *start = (uint8_t *)strtoul(line, &rest, 16),
		*end = (uint8_t *)strtoul(rest + 1, NULL, 16);

	for (int i = 0; i < 3000000; i++) {
		start[nrand48(seed) % (end - start)] = nrand48(seed) % 2 ? nrand48(seed) : 1;
		if (i % 1000 == 0) {
			EVTAP_SCOPE("work");
			usleep(100);
		}
	}
}

static void exit_with(void)
{
	exit(next_number());
}

static const struct {
	const char *name;
	void (*take)(void);
} steps[] = {
	{"spans", spans},
	{"names", names},
	{"rest", rest},
	{"emitters", emitters},
	{"forks", many_forks},
	{"fork", fork_and_wait},
	{"daemon", detach},
	{"exec", replace},
	{"system", shell},
	{"chdir", change_folder},
	{"setuid", become_user},
	{"seteuid", borrow_user},
	{"take-descriptors", take_descriptors},
	{"close", close_one},
	{"limit-file-size", limit_file_size},
	{"raise", raise_signals},
	{"catch", catch_signals},
	{"sigwait", await_signals},
	{"pthread_exit", end_main_thread},
	{"errno", check_errno},
	{"chroot", change_root},
	{"die", die},
	{"fork-into-namespace", fork_into_namespace},
	{"drop-capabilities", drop_capabilities},
	{"scribble", scribble},
	{"exit", exit_with},
};

int main(int argc, char **argv)
{
	errno_at_start = errno;
	CHECK(argc > 0);
	setvbuf(stdout, NULL, _IONBF, 0);
	for (words = argv + 1; *words;) {
		const char *name = next_word();
		size_t i = 0;

		while (strcmp(steps[i].name, name) != 0)
			CHECK(++i < sizeof(steps) / sizeof(*steps));
		steps[i].take();
	}
	return 0;
}
