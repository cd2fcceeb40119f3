#include "runtime/traffic/descriptors.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/bitmap.h"
#include "base/pages.h"

#define DESCRIPTORS_MAX (1u << 20) /* Linux's usual fs.nr_open */
#define CHUNK_CONNECTIONS 1024
#define CHUNK_BYTES (CHUNK_CONNECTIONS * sizeof(struct connection))
#define CACHE_LINE 64
#define LOCK_TRIES 2000

AT_LOAD struct descriptor_table descriptors;

static struct {
	_Atomic uint64_t taken[CONNECTIONS_MAX / 64 + 1];
	struct connection *_Atomic chunks[CONNECTIONS_MAX / CHUNK_CONNECTIONS + 1];
	bool (*may_grow)(void);
	atomic_uint limit;
} pool;

static struct connection *provide_chunk(size_t number)
{
	struct connection *chunk = atomic_load(&pool.chunks[number]), *none = NULL;

	if (likely(chunk) || !pool.may_grow())
		return chunk;

	const int saved = errno;

	chunk = mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (chunk != MAP_FAILED &&
	    !atomic_compare_exchange_strong(&pool.chunks[number], &none, chunk))
		munmap(chunk, CHUNK_BYTES);
	errno = saved;
	return atomic_load(&pool.chunks[number]);
}

int descriptors_start(bool (*may_grow)(void))
{
	const size_t size = pages_affordable(DESCRIPTORS_MAX * sizeof(*descriptors.entries));
	char *memory = pages_reserve(CHUNK_BYTES + size);

	if (!memory)
		return -errno;
	pool.may_grow = may_grow;
	atomic_store(&pool.chunks[0], (struct connection *)(void *)memory);
	descriptors.entries = (void *)(memory + CHUNK_BYTES);
	atomic_store_explicit(&descriptors.count, size / sizeof(*descriptors.entries),
			      memory_order_release);
	return 0;
}

static struct connection *connection_of(unsigned entry)
{
	const unsigned index = entry - DESCRIPTOR_FOLLOWED;

	return entry < DESCRIPTOR_FOLLOWED ? NULL
					   : atomic_load(&pool.chunks[index / CHUNK_CONNECTIONS]) +
						     index % CHUNK_CONNECTIONS;
}

void descriptor_prefetch(int fd)
{
	const char *connection = (const char *)connection_of(descriptor_entry(fd));
	const size_t usual_size = offsetof(struct connection, http.target) + CACHE_LINE;

	for (size_t at = 0; connection && at < usual_size; at += CACHE_LINE)
		__builtin_prefetch(connection + at, 1);
}

/* Another thread may be parsing, or the code that a signal has interrupted. We do not wait for it.
 */
static ALWAYS_INLINE bool try_lock(struct connection *connection)
{
	/* Pairs with unlock(): we see all of the last parse. */
	for (unsigned tries = 0; unlikely(
		     atomic_exchange_explicit(&connection->is_busy, true, memory_order_acquire));) {
		if (++tries == LOCK_TRIES) {
			atomic_store(&connection->has_missed, true);
			return false;
		}
	}
	if (unlikely(atomic_load_explicit(&connection->has_missed, memory_order_relaxed))) {
		atomic_store(&connection->has_missed, false);
		if (connection->stage == CONNECTION_PARSING)
			connection_leave(connection, CONNECTION_SEEKING);
	}
	return true;
}

static void unlock(struct connection *connection)
{
	atomic_store_explicit(&connection->is_busy, false, memory_order_release);
}

/* A connection that stays locked, as in a child that was forked just then, is not used again. */
static void release(unsigned entry)
{
	struct connection *connection = connection_of(entry);

	if (!connection || atomic_fetch_sub(&connection->descriptors, 1) != 1 ||
	    !try_lock(connection))
		return;
	connection_close(connection);
	unlock(connection);
	bitmap_give(pool.taken, entry - DESCRIPTOR_FOLLOWED);
}

static bool has_entry(int fd)
{
	return (unsigned)fd < atomic_load(&descriptors.count);
}

void descriptor_set(int fd, enum descriptor_entry entry)
{
	if (!has_entry(fd) || descriptor_entry(fd) == entry)
		return;
	for (unsigned limit = descriptors_limit();
	     limit <= (unsigned)fd && !atomic_compare_exchange_weak(&pool.limit, &limit, fd + 1);)
		continue;
	release(atomic_exchange(&descriptors.entries[fd], entry));
}

unsigned descriptors_limit(void)
{
	return atomic_load_explicit(&pool.limit, memory_order_relaxed);
}

void descriptor_follow(int fd, enum connection_role role)
{
	descriptor_set(fd, DESCRIPTOR_IGNORED);

	const int index = has_entry(fd) ? bitmap_take(pool.taken, CONNECTIONS_MAX) : -1;
	struct connection *chunk = index < 0 ? NULL : provide_chunk(index / CHUNK_CONNECTIONS);
	struct connection *connection = chunk ? chunk + index % CHUNK_CONNECTIONS : NULL;

	if (!connection) {
		if (index >= 0)
			bitmap_give(pool.taken, index);
		traffic_emit((struct traffic_note){.type = TRAFFIC_UNREADABLE,
						   .value = UNREADABLE_CROWD},
			     NULL, 0);
		return;
	}
	if (!try_lock(connection))
		return;
	connection->index = index;
	atomic_store(&connection->descriptors, 1);
	connection_init(connection, role);
	unlock(connection);
	descriptor_set(fd, DESCRIPTOR_FOLLOWED + index);
}

void descriptor_copy(int fd, int from)
{
	const unsigned entry = descriptor_entry(from);
	struct connection *connection = connection_of(entry);

	if (!has_entry(fd) || descriptor_entry(fd) == entry)
		return;
	if (connection)
		atomic_fetch_add(&connection->descriptors, 1);
	descriptor_set(fd, entry);
}

void descriptor_will_write(int fd, bool is_decrypted)
{
	struct connection *connection = connection_of(descriptor_entry(fd));

	if (!connection || connection->role != ROLE_ASKS || !try_lock(connection))
		return;
	if (connection->is_tls == is_decrypted)
		connection_will_write(connection);
	unlock(connection);
}

static void take_parts(struct connection *connection, const struct transfer *transfer)
{
	size_t left = transfer->size;

	if (!left) {
		connection_end_stream(connection, transfer->is_written);
		return;
	}
	for (const struct iovec *part = transfer->parts;
	     left && part < transfer->parts + transfer->part_count &&
	     connection->is_tls == transfer->is_decrypted;
	     part++) {
		const size_t size = min_u64(part->iov_len, left);

		if (size)
			connection_take(connection, transfer->is_written,
					(struct bytes){part->iov_base, size});
		left -= size;
	}
	connection_end_call(connection, transfer->is_written);
}

bool descriptor_take(const struct transfer *transfer)
{
	struct connection *connection = connection_of(descriptor_entry(transfer->fd));

	if (!connection || !try_lock(connection))
		return false;
	if (unlikely(transfer->is_decrypted && !connection->is_tls)) {
		connection->is_tls = true;
		if (connection->stage == CONNECTION_PARSING)
			connection_leave(connection, CONNECTION_SEEKING);
	}
	if (likely(connection->is_tls == transfer->is_decrypted) || !transfer->size)
		take_parts(connection, transfer);

	const bool is_tls = connection->is_tls,
		   is_ignored = connection->stage == CONNECTION_IGNORED;

	unlock(connection);
	if (unlikely(is_ignored))
		descriptor_set(transfer->fd, DESCRIPTOR_IGNORED);
	return is_tls;
}
