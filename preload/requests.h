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

/* Call it once the process has its rings. After that the hooks need no more system calls. */
void requests_prepare(void);

/* Whether this call is to be followed. Safe in a signal handler. */
bool requests_are_followed(void);

enum start_cause {
	START_IF_GHC, /* only if its Haskell code is traced */
	START_TO_SERVE,
};

/* The same, but it first gives the process its rings and a collector. */
bool requests_start(enum start_cause cause);

/* Whether that start is still to come, and system calls are safe to make for it. */
bool requests_may_start(void);

/* For the collector's own process. */
void requests_forbid(void);

/*
 * These also work before tracing starts, as a service may connect to its database before it
 * listens. Setting DESCRIPTOR_FOLLOWED means that the host has connected it.
 */
unsigned requests_descriptor_entry(int fd);
void requests_set_descriptor(int fd, enum descriptor_entry entry);

/* They are about to be closed. */
void requests_close_descriptor(int fd);
void requests_close_descriptors(unsigned first, unsigned last);

/* The descriptor of TLS that this thread has last read or written. */
extern THREAD_OWN int latest_tls_descriptor;
