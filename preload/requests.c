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

void requests_prepare(void)
{
	traffic_reveals = guest_settings()->reveal;
	if (guest_settings()->requests && !children_start())
		descriptors_start(sandbox_allows_calls);
}

static NOINLINE bool start(void)
{
	const int saved = errno;
	int cancellation;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	if (!guest_settings()->requests || api_start() || !descriptors_have_started())
		requests_forbid();
	pthread_setcancelstate(cancellation, NULL);
	errno = saved;
	return descriptors_have_started();
}

bool requests_are_followed(void)
{
	return descriptors_have_started() && is_hosts_own_call() && sandbox_allows_clock();
}

bool requests_start(enum start_cause cause)
{
	if (descriptors_have_started() || atomic_load_explicit(&is_refused, memory_order_relaxed) ||
	    (cause == START_IF_GHC && !guest_has_session()))
		return requests_are_followed();
	return is_hosts_own_call() && sandbox_allows_calls() && start();
}

void requests_close_descriptor(int fd)
{
	if (!descriptors_have_started() || !is_hosts_own_call())
		return;
	descriptor_set(fd, DESCRIPTOR_UNSEEN);
	children_tell_of_latest();
}
