/* Steps in which the host serves itself, and prints what each call gives. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "steps.h"

#define ROOM 128
#define SHOW(call) (errno = EDOM, show(#call, (long)(call)))

/* What _FORTIFY_SOURCE makes of the plain calls. */
ssize_t checked_read(int fd, void *buffer, size_t size, size_t room) __asm__("__read_chk");
ssize_t checked_recv(int fd, void *buffer, size_t size, size_t room,
		     int flags) __asm__("__recv_chk");
ssize_t checked_recvfrom(int fd, void *buffer, size_t size, size_t room, int flags, void *from,
			 void *from_size) __asm__("__recvfrom_chk");

static const char request[] = "GET /a HTTP/1.1\r\nHost: self\r\n\r\n";
static const char response[] = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n";
static struct sockaddr_in address;
static int listener, client, server;

static long show(const char *call, long result)
{
	say("%s = %ld, errno %d\n", call, result, errno);
	return result;
}

STEP(start_listening)
{
	address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
	listener = (int)SHOW(socket(AF_INET, SOCK_STREAM, 0));
	if (bind(listener, (void *)&address, sizeof(address)) ||
	    getsockname(listener, (void *)&address, &(socklen_t){sizeof(address)}))
		return -1;
	return SHOW(listen(listener, 1));
}

STEP(connect_to_self)
{
	client = (int)SHOW(socket(AF_INET, SOCK_STREAM, 0));
	SHOW(connect(client, (void *)&address, sizeof(address)));
	server = (int)SHOW(accept4(listener, NULL, NULL, 0));
	return setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

/* Sends the text and receives it, with the calls that `way` names. */
static void pass(const char *way, int from, int to, const char *text)
{
	const size_t size = strlen(text);
	char got[ROOM] = "";
	struct iovec out[] = {{(char *)text, 2}, {NULL, 0}, {(char *)text + 2, size - 2}};
	struct iovec in[] = {{NULL, 0}, {got, 3}, {got + 3, ROOM - 4}};

	if (is(way, "vectors")) {
		SHOW(writev(from, out, 3));
		SHOW(readv(to, in, 3));
	} else if (is(way, "messages")) {
		SHOW(sendmsg(from, &(struct msghdr){.msg_iov = out, .msg_iovlen = 3}, 0));
		SHOW(recvmsg(to, &(struct msghdr){.msg_iov = in, .msg_iovlen = 3}, MSG_PEEK));
		SHOW(recvmsg(to, &(struct msghdr){.msg_iov = in, .msg_iovlen = 3}, 0));
	} else if (is(way, "peeking")) {
		SHOW(sendto(from, text, size, 0, NULL, 0));
		SHOW(recv(to, got, size, MSG_PEEK));
		SHOW(recvfrom(to, got, size, MSG_WAITALL, NULL, NULL));
	} else if (is(way, "fortified")) {
		SHOW(send(from, text, size, 0));
		SHOW(checked_read(to, got, 1, ROOM));
		SHOW(checked_recv(to, got + 1, 1, ROOM - 1, 0));
		SHOW(checked_recvfrom(to, got + 2, size - 2, ROOM - 2, 0, NULL, NULL));
	} else {
		SHOW(write(from, text, size));
		SHOW(read(to, got, ROOM - 1));
	}
	say("intact %d\n", is(got, text));
}

/* The body does not pass through the host's memory at either end. */
static void pass_unseen_body(void)
{
	const int file = memfd_create("body", 0);
	int ends[2] = {-1, -1};

	SHOW(ftruncate(file, 4) || pipe(ends));
	SHOW(sendfile(server, file, NULL, 4));
	SHOW(recv(client, NULL, 2, MSG_TRUNC | MSG_WAITALL));
	SHOW(splice(client, NULL, ends[1], NULL, 2, 0));
}

STEP(ask)
{
	pass(first, client, server, request);
	pass(first, server, client, response);
	if (is(first, "unseen"))
		pass_unseen_body();
	else
		pass(first, server, client, "body");
	return 0;
}

/* Each end moves to another descriptor. */
STEP(move_ends)
{
	const int copy = (int)SHOW(dup(server)), other = (int)SHOW(fcntl(client, F_DUPFD, 50));

	SHOW(close(server));
	SHOW(close_range(client, client, 0));
	server = (int)SHOW(dup2(copy, 60));
	client = (int)SHOW(dup3(other, 61, O_CLOEXEC));
	SHOW(fclose(fdopen(other, "r")));
	closefrom((int)SHOW(dup2(copy, 70)));
	SHOW(close(70));
	return SHOW(close(copy));
}

STEP(overflow_checked_buffer)
{
	char byte;

	return checked_recv(server, &byte, 2, 1, 0);
}

STEP(misuse)
{
	void *const bad = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const struct iovec part = {bad, 9};
	char byte;

	SHOW(write(client, bad, 9));
	SHOW(writev(client, bad, 1));
	SHOW(writev(client, &part, 1));
	SHOW(writev(client, NULL, 0));
	SHOW(sendmsg(client, bad, 0));
	SHOW(readv(server, bad, 1));
	SHOW(read(server, NULL, 0));
	SHOW(recvmsg(server, bad, MSG_DONTWAIT));
	SHOW(recv(server, &byte, 1, MSG_DONTWAIT));
	SHOW(send(client, "!", 1, MSG_OOB));
	SHOW(poll(&(struct pollfd){server, POLLPRI}, 1, -1));
	SHOW(recv(server, &byte, 1, MSG_OOB));
	SHOW(write(client, "\r\n", 2));
	SHOW(read(server, bad, 2));
	SHOW(recv(server, (char[2]){0}, 2, MSG_WAITALL));
	SHOW(connect(client, bad, sizeof(address)));
	SHOW(accept(client, NULL, NULL));
	SHOW(listen(STDOUT_FILENO, 1));
	SHOW(shutdown(-1, SHUT_WR));
	SHOW(recv(1 << 30, &byte, 1, 0));
	SHOW(dup2(server, -1));
	SHOW(close(-1));
	SHOW(waitpid(-1, bad, 0));
	if (!fork()) {
		SHOW(execve(bad, (char *[]){"true", NULL}, NULL));
		SHOW(execve("/bin/true", bad, NULL));
		SHOW(execve("/bin/true", (char *[]){"true", bad, NULL}, NULL));
		_exit(0);
	}
	wait(NULL);
	return 0;
}

static void *wait_in_call(void *call)
{
	char byte;

	if (is(call, "accept"))
		accept(listener, NULL, NULL);
	else if (is(call, "recv"))
		recv(server, &byte, 1, 0);
	else
		show("read", read(server, &byte, 1));
	return NULL;
}

STEP(cancel_in_call)
{
	pthread_t thread;
	void *result;

	if (pthread_create(&thread, NULL, wait_in_call, (void *)first) || usleep(5000) ||
	    pthread_cancel(thread) || pthread_join(thread, &result))
		return -1;
	return say("cancelled %d\n", result == PTHREAD_CANCELED);
}

static _Atomic long faults;

/* Moves a byte of a header that has no end, which the parser must look at. */
static void pump(UNUSED int signal)
{
	const int saved = errno;
	char byte = 0;

	errno = EDOM;
	faults += write(client, "x", 1) != 1 || read(server, &byte, 1) != 1 || byte != 'x' ||
		  errno != EDOM;
	errno = saved;
}

static void *pump_often(UNUSED void *argument)
{
	for (int i = 0; i < 2000; i++)
		pump(0);
	return NULL;
}

/* A second thread, or a signal handler, uses the connection at the same time. */
STEP(share_connection)
{
	pthread_t thread;

	setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
	pass("", client, server, "GET /endless HTTP/1.1\r\n");
	if (is(first, "thread")) {
		if (pthread_create(&thread, NULL, pump_often, NULL) || pump_often(NULL) ||
		    pthread_join(thread, NULL))
			return -1;
	} else {
		sigaction(SIGALRM, &(struct sigaction){.sa_handler = pump, .sa_flags = SA_RESTART},
			  NULL);
		setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
		pump_often(NULL);
		signal(SIGALRM, SIG_IGN);
	}
	return say("faults %ld\n", faults);
}

/* Six children run `sh`. The child of vfork() closes its copy of the connection. */
STEP(start_programs)
{
	char *const words[] = {"sh", "-c", "exit 3", NULL};
	siginfo_t info;
	int status;
	pid_t pid;

	/* NOLINTBEGIN(cert-env33-c,clang-analyzer-*) */
	SHOW(system("exit 1"));
	SHOW(system(NULL));
	SHOW(pclose(popen("exit 2", "r")));
	SHOW(posix_spawn(&pid, "/missing", NULL, NULL, words, environ));
	SHOW(posix_spawnp(NULL, "sh", NULL, NULL, words, environ));
	SHOW(wait(NULL) > 0);
	SHOW(posix_spawn(&pid, "/bin/sh", NULL, NULL, words, environ));
	SHOW(waitid(P_PID, pid, &info, WEXITED | WNOWAIT) || info.si_status != 3);
	SHOW(waitid(P_PID, pid, &info, WEXITED) || info.si_status != 3);
	if (!(pid = vfork())) {
		close(server);
		execle("/bin/sh", "sh", "-c", "exit $N", NULL, (char *[]){"N=4", NULL});
		_exit(9);
	}
	SHOW(waitpid(pid, &status, 0) == pid ? status : -1);
	if (!(pid = fork())) {
		SHOW(execl("/missing/sh", "sh", NULL));
		execlp("sh", "sh", "-c", "exit 5", NULL);
		_exit(9);
	}
	/* NOLINTEND(cert-env33-c,clang-analyzer-*) */
	return SHOW(wait4(pid, &status, 0, NULL) == pid ? status : -1);
}

const struct named_step socket_steps[] = {
	{"listen", start_listening},
	{"connect", connect_to_self},
	{"ask", ask},
	{"move-ends", move_ends},
	{"overflow", overflow_checked_buffer},
	{"misuse", misuse},
	{"cancel", cancel_in_call},
	{"share", share_connection},
	{"programs", start_programs},
	{NULL},
};
