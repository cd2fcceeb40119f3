#include "preload/sampling.h"

#include <pthread.h>
#include <threads.h>

#include "base/environment.h"
#include "base/thread.h"
#include "preload/api.h"
#include "preload/guest.h"
#include "preload/hook.h"
#include "preload/host.h"
#include "preload/sandbox.h"
#include "preload/wrapper.h"
#include "runtime/haskell_thread.h"
#include "runtime/stacks/sampling.h"

static bool is_asked_for(void)
{
	return guest_settings()->sample_rate && guest_settings()->sample_rate != SAMPLE_RATE_AUTO;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, sampling_follow);
}

/* A forked child joins its family first, as that handler is the older. */
static void begin(bool has_other_threads)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (!sampling_is_wanted())
		return;
	pthread_once(&once, watch_forks);
	sampling_follow();
	if (has_other_threads)
		sampling_tell_threads();
}

static atomic_bool runs_unlogged;

void samples_on_rings(bool is_beside)
{
	sampling_prepare((struct sampling_opts){guest_settings()->sample_rate, is_beside,
						sandbox_allows_calls});
	begin(runs_unlogged);
}

void samples_on_runtime(uintptr_t runtime_address, bool logs)
{
	haskell_thread_start(runtime_address, logs, sandbox_allows_calls);
	sampling_note_haskell();
	/* With no samples, the rings can wait for a span or a request. `evtap set` needs them. */
	if ((logs || is_asked_for() ||
	     (guest_settings()->sample_rate && wrapper_was_asked_for())) &&
	    !api_start())
		begin(false);
	runs_unlogged = !logs;
}

/* A GHC program waits for its runtime. */
__attribute__((constructor)) static void start_if_asked(void)
{
	if (environment_get("EVTAP_SAMPLE") && is_asked_for() && !host_has_haskell_main())
		api_start();
}

static void *run_posix_thread(void *thread)
{
	const struct thread_start start = sampling_enter(thread);

	return start.routine.posix(start.argument);
}

static int run_c11_thread(void *thread)
{
	const struct thread_start start = sampling_enter(thread);

	return start.routine.c11(start.argument);
}

typedef int posix_create_function(pthread_t *id, const pthread_attr_t *attributes,
				  void *(*routine)(void *), void *argument);
typedef int c11_create_function(thrd_t *id, int (*routine)(void *), void *argument);
HOOK(posix_create_function, pthread_create);
HOOK(c11_create_function, thrd_create);

int hook_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *),
			void *argument)
{
	struct sampled_thread *thread =
		routine == thread_main
			? NULL
			: sampling_reserve((struct thread_start){{.posix = routine}, argument});
	const int err = thread ? NEXT(pthread_create)(id, attributes, run_posix_thread, thread)
			       : NEXT(pthread_create)(id, attributes, routine, argument);

	sampling_after_creation(err ? thread : NULL);
	return err;
}

int hook_thrd_create(thrd_t *id, int (*routine)(void *), void *argument)
{
	struct sampled_thread *thread =
		sampling_reserve((struct thread_start){{.c11 = routine}, argument});
	const int result = thread ? NEXT(thrd_create)(id, run_c11_thread, thread)
				  : NEXT(thrd_create)(id, routine, argument);

	sampling_after_creation(result == thrd_success ? NULL : thread);
	return result;
}
