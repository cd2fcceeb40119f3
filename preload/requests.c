#include "preload/requests.h"

#include <errno.h>
#include <pthread.h>

#include "preload/api.h"
#include "preload/guest.h"
#include "preload/sandbox.h"
#include "runtime/traffic/children.h"

THREAD_OWN unsigned vfork_depth;
THREAD_OWN int latest_tls_descriptor;

#define EARLY_DESCRIPTORS 64

AT_LOAD static atomic_bool is_refused;

/* What the lowest descriptors have become before tracing starts, as enum descriptor_entry. */
AT_LOAD static _Atomic uint8_t early[EARLY_DESCRIPTORS];

/* A signal handler that waited for the start which it has interrupted would wait for ever. */
static THREAD_LOCAL volatile bool is_starting;

void requests_forbid(void)
{
	atomic_store(&is_refused, true);
}

void requests_prepare(void)
{
	traffic_reveals = guest_settings()->reveal;
	if (!guest_settings()->requests || children_start(sandbox_allows_calls) ||
	    descriptors_start(sandbox_allows_calls))
		return;
	for (int fd = 0; fd < EARLY_DESCRIPTORS; fd++) {
		if (early[fd])
			requests_set_descriptor(fd, early[fd]);
	}
}

static NOINLINE bool start(void)
{
	const int saved = errno;
	int cancellation;

	is_starting = true;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	if (!guest_settings()->requests || api_start() || !descriptors_have_started())
		requests_forbid();
	pthread_setcancelstate(cancellation, NULL);
	is_starting = false;
	errno = saved;
	return descriptors_have_started();
}

bool requests_are_followed(void)
{
	return descriptors_have_started() && is_hosts_own_call() && sandbox_allows_clock();
}

bool requests_may_start(void)
{
	return !descriptors_have_started() &&
	       !atomic_load_explicit(&is_refused, memory_order_relaxed) && is_hosts_own_call() &&
	       !is_starting && sandbox_allows_calls();
}

bool requests_start(enum start_cause cause)
{
	const bool is_wanted = cause != START_IF_GHC || guest_has_session();

	return is_wanted && requests_may_start() ? start() : requests_are_followed();
}

unsigned requests_descriptor_entry(int fd)
{
	return !descriptors_have_started() && (unsigned)fd < EARLY_DESCRIPTORS
		       ? early[fd]
		       : descriptor_entry(fd);
}

void requests_set_descriptor(int fd, enum descriptor_entry entry)
{
	if (!is_hosts_own_call())
		return;
	if (!descriptors_have_started()) {
		if ((unsigned)fd < EARLY_DESCRIPTORS && early[fd] != entry)
			early[fd] = entry;
	} else if (entry == DESCRIPTOR_FOLLOWED) {
		descriptor_follow(fd, ROLE_ASKS);
	} else {
		descriptor_set(fd, entry);
	}
}

void requests_close_descriptor(int fd)
{
	requests_set_descriptor(fd, DESCRIPTOR_UNSEEN);
	if (descriptors_have_started() && is_hosts_own_call())
		children_tell_of_latest();
}

void requests_close_descriptors(unsigned first, unsigned last)
{
	const unsigned limit = max_u64(descriptors_limit(), EARLY_DESCRIPTORS);

	for (unsigned fd = first; fd <= last && fd < limit; fd++)
		requests_set_descriptor((int)fd, DESCRIPTOR_UNSEEN);
}
