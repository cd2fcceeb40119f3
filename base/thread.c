#include "base/thread.h"

#include <signal.h>
#include <sys/prctl.h>

static void *thread_main(void *argument)
{
	struct thread *thread = argument;

	prctl(PR_SET_NAME, thread->name);
	thread->run(thread->context);
	return NULL;
}

int thread_start(struct thread *thread, const char *name, void (*run)(void *context), void *context)
{
	sigset_t all, before;

	*thread = (struct thread){.name = name, .run = run, .context = context};
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int err = -pthread_create(&thread->id, NULL, thread_main, thread);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (err)
		thread->name = NULL;
	return err;
}

void thread_join(struct thread *thread)
{
	if (thread->name)
		pthread_join(thread->id, NULL);
	thread->name = NULL;
}
