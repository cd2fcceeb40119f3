/*
 * Which connection each of the host's descriptors is. Nothing here waits, calls malloc() or changes
 * errno, and any of it may be called from a signal handler.
 */
#pragma once

#include <sys/uio.h>

#include "runtime/traffic/connection.h"

enum descriptor_entry {
	DESCRIPTOR_UNSEEN, /* not known to be a socket */
	DESCRIPTOR_IGNORED,
	DESCRIPTOR_FOLLOWED, /* plus its connection's index */
};

/* `count` is 0 until descriptors_start(). */
extern struct descriptor_table {
	_Atomic uint32_t count;
	_Atomic uint16_t *entries;
} descriptors __attribute__((visibility("hidden")));

/* Once. `may_grow` says whether more memory can be mapped. Returns 0 or a negative errno. */
int descriptors_start(bool (*may_grow)(void));

static ALWAYS_INLINE bool descriptors_have_started(void)
{
	/* Pairs with the store in descriptors_start(): the entries are there. */
	return atomic_load_explicit(&descriptors.count, memory_order_acquire);
}

static ALWAYS_INLINE unsigned descriptor_entry(int fd)
{
	return (unsigned)fd < atomic_load_explicit(&descriptors.count, memory_order_acquire)
		       ? atomic_load_explicit(&descriptors.entries[fd], memory_order_relaxed)
		       : DESCRIPTOR_UNSEEN;
}

static ALWAYS_INLINE bool descriptor_is_followed(int fd)
{
	return unlikely(descriptor_entry(fd) >= DESCRIPTOR_FOLLOWED);
}

/* No descriptor from this one on is followed or ignored. */
unsigned descriptors_limit(void);

/* Each of these first lets go of whatever the descriptor was. */
void descriptor_follow(int fd, enum connection_role role);
void descriptor_set(int fd, enum descriptor_entry entry);
void descriptor_copy(int fd, int from);

/* What one call has read or written. A part with no base did not pass through memory. */
struct transfer {
	int fd;
	bool is_written;
	bool is_decrypted; /* it comes from OpenSSL, and not from the socket itself */
	const struct iovec *parts;
	size_t part_count;
	size_t size; /* 0 is the end of the stream */
};

/* A server comes back to a connection when it has left the cache. Call this before the kernel. */
void descriptor_prefetch(int fd);

void descriptor_will_write(int fd, bool is_decrypted);

/* Returns whether these are the bytes of TLS, which OpenSSL may decrypt. */
bool descriptor_take(const struct transfer *transfer);
