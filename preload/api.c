/* What evtap.h and other languages call. Tracing starts when one of them first asks. */
#include "preload/api.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "collector/rings/source.h"
#include "preload/guest.h"
#include "runtime/emit.h"
#include "runtime/rings.h"

#define EXPORTED __attribute__((visibility("default")))

static pthread_once_t rings_once = PTHREAD_ONCE_INIT;
static int rings_err;
static atomic_bool started;
static struct clock_sample rings_since;

static void make_rings(void)
{
	guest_settings(); /* time 0 is when they are read */
	rings_err = rings_init();
	rings_since = ring_source_now();
	if (rings_err)
		guest_say("cannot map the rings, so spans are not traced: %s",
			  strerrordesc_np(-rings_err));
}

/* If this fails the rings merely fill, and the program runs on. */
static void add_source(void)
{
	struct source *source;
	int err = ring_source_create(rings_since, &guest_settings()->functions, &source);

	if (err)
		guest_say("cannot read the rings, so spans are not traced: %s",
			  strerrordesc_np(-err));
	else
		guest_add_source(source);
}

static void restart_in_child(void)
{
	emit_forget_thread();
	emit_suspend(false);
	rings_reset();
	rings_since = ring_source_now();
	add_source();
}

int api_make_rings(void)
{
	pthread_once(&rings_once, make_rings);
	return rings_err;
}

/* Only the rings are waited for: the rest calls malloc(), which may itself be traced. */
int api_start(void)
{
	int saved_errno = errno;

	/* Pairs with the load in evtap_trace(): whoever sees this set finds the rings made. */
	if (!api_make_rings() && !atomic_exchange_explicit(&started, true, memory_order_release)) {
		guest_on_fork(restart_in_child);
		add_source();
	}
	errno = saved_errno;
	return rings_err;
}

EXPORTED const struct evtap_table evtap_table_v1 = {
	.start = api_start,
	.record = emit_site,
	.count = emit_counter,
	.trace = emit_text,
};

EXPORTED void evtap_trace(const char *text)
{
	if (likely(atomic_load_explicit(&started, memory_order_acquire)) || api_start() == 0)
		emit_text(text);
}
