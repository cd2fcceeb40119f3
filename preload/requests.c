#include "preload/requests.h"

#include <errno.h>
#include <pthread.h>

#include "preload/api.h"
#include "preload/guest.h"
#include "preload/sandbox.h"
#include "runtime/traffic/children.h"

THREAD_OWN unsigned vfork_depth;
THREAD_OWN int latest_tls_descriptor;

AT_LOAD static atomic_bool is_refused;

void requests_forbid(void)
{
	atomic_store(&is_refused, true);
}

/* If another thread is at it, this call is not followed. */
static void start_tables(void)
{
	static atomic_flag has_begun = ATOMIC_FLAG_INIT;

	if (atomic_flag_test_and_set(&has_begun))
		return;
	traffic_reveals = guest_settings()->reveal;
	if (children_start() || descriptors_start(sandbox_allows_calls))
		requests_forbid();
}

static NOINLINE bool start(enum start_cause cause)
{
	const int saved = errno;
	int cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	if (!guest_settings()->requests ||
	    (cause != START_IF_TRACED && !api_has_started() && api_start()))
		requests_forbid();
	else
		start_tables();
	pthread_setcancelstate(cancellation, NULL);
	errno = saved;
	return descriptors_have_started();
}

bool requests_start(enum start_cause cause)
{
	if (descriptors_have_started())
		return is_hosts_own_call() && sandbox_allows_clock();
	if (atomic_load_explicit(&is_refused, memory_order_relaxed) ||
	    !(cause == START_TO_SERVE || api_has_started() ||
	      (cause == START_IF_GHC && guest_has_session())))
		return false;
	return is_hosts_own_call() && sandbox_allows_calls() && start(cause);
}

void requests_close_descriptor(int fd)
{
	if (!descriptors_have_started() || !is_hosts_own_call())
		return;
	descriptor_set(fd, DESCRIPTOR_UNSEEN);
	children_tell_of_latest();
}
