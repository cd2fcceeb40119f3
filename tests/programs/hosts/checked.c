/*
 * For sanitizers and valgrind: a correct program with a thread, a child and a file. With an
 * argument, it writes past the end of a block instead of exiting.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <evtap.h>

static void *work(void *result)
{
	for (int i = 0; i < 100; i++) {
		EVTAP_SCOPE("work");
	}
	puts("worked");
	fflush(stdout);
	return result;
}

int main(int argc, char **argv)
{
	FILE *file = fopen(argv[0], "r");
	volatile char *block = malloc(1);
	pthread_t thread;
	int status = 0;

	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	if (fork())
		wait(&status);
	work(NULL);
	block[argc - 1] = 0;
	free((void *)block);
	return !file || fclose(file) || status;
}
