/* What evtap.h and other languages call. Tracing starts when one of them first asks. */
#include "preload/api.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "collector/rings/hub.h"
#include "preload/beside.h"
#include "preload/guest.h"
#include "preload/host.h"
#include "preload/requests.h"
#include "preload/sampling.h"
#include "preload/sandbox.h"
#include "runtime/emit.h"

#define EXPORTED __attribute__((visibility("default")))

static int start_err;
static atomic_bool started;

/* In each forked child too. If this fails the rings merely fill, and the program runs on. */
static void add_source(void)
{
	struct source *source;

	member_join(MEMBER_FORKED, 0, NULL, 0);

	int err = ring_hub_create_source(&guest_settings()->functions, guest_program(), &source);

	if (err)
		guest_say("cannot read the event buffers, so spans are not traced: %s",
			  errno_text(-err));
	else
		guest_add_source(source);
}

static int start_inside(void)
{
	/* They serve one process, which must also find room for the collector's memory. */
	int err = rings_make_private(ring_memory_plan_chunks() / 2);

	if (err) {
		guest_say("cannot allocate the event buffers, so spans are not traced: %s",
			  errno_text(-err));
	} else {
		guest_on_fork(add_source);
		add_source();
	}
	return err;
}

static void start(void)
{
	const bool inside =
		guest_has_session() || (!guest_settings()->beside && host_has_haskell_main());

	start_err = inside ? start_inside() : beside_start();
	if (!start_err) {
		requests_prepare();
		samples_on_rings(!inside);
	}
	/* Pairs with the load in evtap_trace(): whoever sees this set finds the rings made. */
	atomic_store_explicit(&started, !start_err, memory_order_release);
}

int api_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const int saved = errno;

	/* Even pthread_once() makes a system call, the first time. */
	if (sandbox_is_known() && !atomic_load(&started))
		return -EPERM;
	pthread_once(&once, start);
	errno = saved;
	return start_err;
}

EXPORTED const struct evtap_table evtap_table_v2 = {
	.start = api_start,
	.record = emit_site,
	.count = emit_counter,
	.trace = emit_text,
	.enter = emit_enter,
	.leave = emit_leave,
	.text = emit_text_attribute,
	.integer = emit_integer_attribute,
	.real = emit_real_attribute,
};

extern EXPORTED const struct evtap_table evtap_table_v1 __attribute__((alias("evtap_table_v2")));

EXPORTED void evtap_trace(const char *text)
{
	if (likely(atomic_load_explicit(&started, memory_order_acquire)) || api_start() == 0)
		emit_text(text);
}
