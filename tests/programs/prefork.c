/*
 * A pre-fork server, told what to do on stdin. "fork N" starts a worker that serves N requests and
 * stays; "end PID" makes one serve a last request and exit. Each prints the pid when it is done.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <evtap.h>

static void serve(long count)
{
	for (long i = 0; i < count; i++) {
		EVTAP_SCOPE("request");
	}
}

static void work(long count, const sigset_t *end)
{
	int number;

	serve(count);
	printf("%d\n", getpid());
	sigwait(end, &number);
	serve(1);
	exit(0);
}

int main(void)
{
	char line[64];
	sigset_t end;

	sigemptyset(&end);
	sigaddset(&end, SIGTERM);
	sigprocmask(SIG_BLOCK, &end, NULL);
	setvbuf(stdin, NULL, _IONBF, 0);
	setvbuf(stdout, NULL, _IOLBF, 0);
	EVTAP_MARK("listening");
	printf("%d\n", getpid());
	while (fgets(line, sizeof(line), stdin)) {
		long number = strtol(line + strcspn(line, " "), NULL, 10);

		if (line[0] == 'e' && number > 0 && !kill((pid_t)number, SIGTERM))
			printf("%d\n", waitpid((pid_t)number, NULL, 0));
		else if (line[0] == 'f' && !fork())
			work(number, &end);
	}
	return 0;
}
