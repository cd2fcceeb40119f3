#include "base/thread.h"

#include <errno.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/macros.h"

#define RETRIES 10
#define RETRY_US 30000

static __thread bool is_ours __attribute__((tls_model("initial-exec")));

/* Each thread counts itself, so the difference never includes one that Linux does not list. */
static atomic_uint started, ended;

static int taken_signal;

void threads_take_signal(int number)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, taken_signal = number);
	pthread_sigmask(SIG_UNBLOCK, &one, NULL);
}

void *thread_main(void *argument)
{
	struct thread *thread = argument;

	is_ours = true;
	arena_join();
	prctl(PR_SET_NAME, thread->name);
	atomic_fetch_add(&started, 1);
	thread->run(thread->context);
	atomic_fetch_add(&ended, 1);
	return NULL;
}

static int add_tls_size(struct dl_phdr_info *object, size_t size UNUSED, void *total)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_TLS)
			*(size_t *)total +=
				object->dlpi_phdr[i].p_memsz + object->dlpi_phdr[i].p_align;
	return 0;
}

/* glibc takes the room for the whole program's thread-local variables out of each stack. */
static size_t stack_size(void)
{
	static atomic_size_t known;
	size_t size = atomic_load(&known);

	if (!size) {
		size = THREAD_STACK_BYTES;
		dl_iterate_phdr(add_tls_size, &size);
		atomic_store(&known, size);
	}
	return size;
}

static int create(struct thread *thread)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, stack_size());

	int err = -pthread_create(&thread->id, &attributes, thread_main, thread);

	pthread_attr_destroy(&attributes);
	return err;
}

int thread_start(struct thread *thread, const char *name, void (*run)(void *context), void *context)
{
	sigset_t all, before;

	*thread = (struct thread){.name = name, .run = run, .context = context};
	sigfillset(&all);
	if (taken_signal)
		sigdelset(&all, taken_signal);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int err = create(thread);

	/* Linux also says this while the host is in exec(), which is about to end this thread. */
	for (int i = 0; i < RETRIES && err == -EAGAIN && is_ours; i++) {
		usleep(RETRY_US);
		err = create(thread);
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

unsigned threads_started(void)
{
	return atomic_load(&started);
}

unsigned threads_ended(void)
{
	return atomic_load(&ended);
}

void threads_forget(void)
{
	atomic_store(&started, 0);
	atomic_store(&ended, 0);
}

void thread_join(struct thread *thread)
{
	if (thread->name)
		pthread_join(thread->id, NULL);
	thread->name = NULL;
}
