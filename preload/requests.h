/* When the hooks begin to follow sockets and children, and on which threads they do. */
#pragma once

#include "base/thread.h"
#include "runtime/emit_thread.h"
#include "runtime/traffic/descriptors.h"

/* How many vfork() calls of this thread are under way. The child has the parent's memory. */
extern THREAD_OWN unsigned vfork_depth;

/* Our own threads have other descriptors than the host's, and so has the child of a vfork(). */
static inline bool is_hosts_own_call(void)
{
	return !vfork_depth && !thread_is_ours();
}

enum start_cause {
	START_IF_TRACED, /* it has a collector already. Safe in a signal handler */
	START_IF_GHC,    /* or its Haskell code is traced */
	START_TO_SERVE,  /* it gets a collector */
};

/* Whether this call is to be followed. If so, the descriptors have been started. */
bool requests_start(enum start_cause cause);

/* For the collector's own process. */
void requests_forbid(void);

/* The descriptor is about to be closed. */
void requests_close_descriptor(int fd);

/* The descriptor of TLS that this thread has last read or written. */
extern THREAD_OWN int latest_tls_descriptor;
