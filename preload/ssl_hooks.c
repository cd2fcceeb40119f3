/*
 * Our stand-ins for OpenSSL's reads and writes, which have the bytes before and after encryption.
 *
 * A plug-in such as Python's _ssl brings a libssl that RTLD_NEXT does not find, and a process may
 * have two. So each caller's call goes to the library that it would have reached without us.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>

#include "base/map.h"
#include "preload/requests.h"

#define EXPORTED __attribute__((visibility("default")))
#define CALLERS 64

struct ssl_caller {
	atomic_bool is_taken;
	const void *_Atomic address; /* stored last */
	const char *name;
	void *function;
	int (*get_fd)(const void *ssl);
};

static struct ssl_caller callers[CALLERS];

static THREAD_LOCAL struct {
	const void *ssl;
	int fd;
} latest;

static bool is_ours(const void *function)
{
	Dl_info theirs, ours;

	return dladdr(function, &theirs) && dladdr(callers, &ours) &&
	       theirs.dli_fbase == ours.dli_fbase;
}

/* In the object at that address, or in what it needs. `version` is NULL for any. */
static void *find_version_from(const void *address, const char *name, const char *version)
{
	struct link_map *map = NULL;
	Dl_info info;
	void *object = dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) && *map->l_name
			       ? dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD)
			       : NULL;
	void *function = !object   ? NULL
			 : version ? dlvsym(object, name, version)
				   : dlsym(object, name);

	if (object)
		dlclose(object);
	return function && !is_ours(function) ? function : NULL;
}

static void *find_from(const void *address, const char *name)
{
	return find_version_from(address, name, NULL);
}

/* For a call that came through a pointer, or by a jump from another object. */
static void *find_anywhere(const char *name)
{
	void *function = NULL;

	for (const struct link_map *map = _r_debug.r_map; map && !function; map = map->l_next)
		function = find_from(map->l_ld, name);
	return function;
}

/*
 * The loader prefers a library of the whole process to a plug-in's own, unless their symbols have
 * different versions. The plug-in's other calls have gone there, and ours must follow them.
 */
static void *prefer_global(void *own, void *next, const char *name)
{
	static const char *const versions[] = {"OPENSSL_4.0.0", "OPENSSL_3.0.0",  "OPENSSL_1_1_1",
					       "OPENSSL_1_1_0", "OPENSSL_1.0.2d", "OPENSSL_1.0.0",
					       "libssl.so.10"};

	for (size_t i = 0; own && next && own != next && i < ARRAY_SIZE(versions); i++) {
		if (find_version_from(own, name, versions[i]) == own)
			return dlvsym(RTLD_NEXT, name, versions[i]) ?: own;
	}
	return next ?: own;
}

static NOINLINE struct ssl_caller look_up(const void *address, const char *name)
{
	const int saved = errno;
	void *next = dlsym(RTLD_NEXT, name), *own = find_from(address, name);
	/* One that has no SSL_get_fd() is a later preload, and comes first. */
	const bool is_preload = next && !find_from(next, "SSL_get_fd");
	struct ssl_caller found = {.function = is_preload ? next : prefer_global(own, next, name) ?: find_anywhere(name)};

	found.get_fd = (int (*)(const void *))(find_from(found.function, "SSL_get_fd") ?: find_from(own, "SSL_get_fd") ?: dlsym(RTLD_NEXT, "SSL_get_fd"));
	dlerror();
	errno = saved;
	return found;
}

static struct ssl_caller caller_for(const void *address, const char *name)
{
	const size_t home = hash_mix((uintptr_t)address);

	for (size_t step = 0; step < CALLERS; step++) {
		struct ssl_caller *caller = &callers[(home + step) % CALLERS];

		/* Pairs with the store below: the rest of it is there. */
		if (atomic_load_explicit(&caller->address, memory_order_acquire) == address &&
		    caller->name == name)
			return (struct ssl_caller){.function = caller->function,
						   .get_fd = caller->get_fd};
		if (atomic_load(&caller->is_taken) || atomic_exchange(&caller->is_taken, true))
			continue;

		const struct ssl_caller found = look_up(address, name);

		caller->name = name;
		caller->function = found.function;
		caller->get_fd = found.get_fd;
		if (found.function)
			atomic_store_explicit(&caller->address, address, memory_order_release);
		return found;
	}
	return look_up(address, name);
}

#define CALLER(name) caller_for(__builtin_return_address(0), #name)

/* The descriptor, or -1 if it is still to be seen. */
static int before_call(const struct ssl_caller *caller, const void *ssl, bool is_written)
{
	if (!descriptors_have_started() || !is_hosts_own_call())
		return -1;

	int fd = caller->get_fd ? caller->get_fd(ssl) : -1;

	fd = fd < 0 && latest.ssl == ssl ? latest.fd : fd;
	latest_tls_descriptor = -1;
	if (is_written)
		descriptor_will_write(fd, true);
	return fd;
}

/* With a BIO of the program's own, the descriptor is the one that the call itself has used. */
static void after_call(const void *ssl, int fd, bool is_written, const void *buffer, size_t size)
{
	if (!descriptors_have_started() || !is_hosts_own_call())
		return;
	if (latest_tls_descriptor >= 0) {
		latest.ssl = ssl;
		fd = latest.fd = latest_tls_descriptor;
	}
	if (!size)
		return;
	if (fd < 0) {
		traffic_emit(
			(struct traffic_note){.type = TRAFFIC_UNREADABLE, .value = UNREADABLE_TLS},
			NULL, 0);
		return;
	}
	if (descriptor_entry(fd) == DESCRIPTOR_UNSEEN)
		descriptor_follow(fd, ROLE_UNKNOWN);
	descriptor_take(&(struct transfer){fd, is_written, true,
					   &(struct iovec){(void *)buffer, size}, 1, size});
}

typedef int ssl_function(void *ssl, const void *buffer, int size);
typedef int ssl_ex_function(void *ssl, const void *buffer, size_t size, size_t *done);
typedef ssize_t ssl_sendfile_function(void *ssl, int from, off_t offset, size_t size, int flags);

static int transfer(struct ssl_caller caller, bool is_written, void *ssl, const void *buffer,
		    int size)
{
	if (!caller.function)
		return -1;

	const int fd = before_call(&caller, ssl, is_written);
	const int done = ((ssl_function *)caller.function)(ssl, buffer, size);

	after_call(ssl, fd, is_written, buffer, done > 0 ? done : 0);
	return done;
}

static int transfer_ex(struct ssl_caller caller, bool is_written, void *ssl, const void *buffer,
		       size_t size, size_t *done)
{
	if (!caller.function)
		return 0;

	const int fd = before_call(&caller, ssl, is_written);
	const int result = ((ssl_ex_function *)caller.function)(ssl, buffer, size, done);

	after_call(ssl, fd, is_written, buffer, result > 0 ? *done : 0);
	return result;
}

EXPORTED ssl_function SSL_read, SSL_write;
EXPORTED ssl_ex_function SSL_read_ex, SSL_write_ex;
EXPORTED ssl_sendfile_function SSL_sendfile;
EXPORTED void *SSL_new(void *context);

int SSL_read(void *ssl, const void *buffer, int size)
{
	return transfer(CALLER(SSL_read), false, ssl, buffer, size);
}

int SSL_write(void *ssl, const void *buffer, int size)
{
	return transfer(CALLER(SSL_write), true, ssl, buffer, size);
}

int SSL_read_ex(void *ssl, const void *buffer, size_t size, size_t *done)
{
	return transfer_ex(CALLER(SSL_read_ex), false, ssl, buffer, size, done);
}

int SSL_write_ex(void *ssl, const void *buffer, size_t size, size_t *done)
{
	return transfer_ex(CALLER(SSL_write_ex), true, ssl, buffer, size, done);
}

ssize_t SSL_sendfile(void *ssl, int from, off_t offset, size_t size, int flags)
{
	const struct ssl_caller caller = CALLER(SSL_sendfile);

	if (!caller.function)
		return -1;

	const int fd = before_call(&caller, ssl, true);
	const ssize_t done =
		((ssl_sendfile_function *)caller.function)(ssl, from, offset, size, flags);

	after_call(ssl, fd, true, NULL, done > 0 ? done : 0);
	return done;
}

/* In a program that has called this, a handshake is no sign of traffic that we cannot read. */
void *SSL_new(void *context)
{
	void *(*const next)(void *context) = (void *(*)(void *))CALLER(SSL_new).function;

	atomic_store_explicit(&traffic_has_openssl, true, memory_order_relaxed);
	return next ? next(context) : NULL;
}
