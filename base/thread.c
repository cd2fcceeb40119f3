#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#define RETRIES 10
#define RETRY_US 30000

static __thread bool is_ours __attribute__((tls_model("initial-exec")));

static void *thread_main(void *argument)
{
	struct thread *thread = argument;

	is_ours = true;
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

	/* Linux also says this while the host is in exec(), which is about to end this thread. */
	for (int i = 0; i < RETRIES && err == -EAGAIN && is_ours; i++) {
		usleep(RETRY_US);
		err = -pthread_create(&thread->id, NULL, thread_main, thread);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (err)
		thread->name = NULL;
	return err;
}

bool thread_is_ours(void)
{
	return is_ours;
}

void thread_join(struct thread *thread)
{
	if (thread->name)
		pthread_join(thread->id, NULL);
	thread->name = NULL;
}
