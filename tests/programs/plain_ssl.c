/* OpenSSL's calls with no encryption, since few kernels have the TLS that SSL_sendfile() needs. */
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#define API __attribute__((visibility("default")))

API int SSL_get_fd(void *ssl);
API int SSL_read(void *ssl, void *buffer, int size);
API int SSL_write(void *ssl, void *buffer, int size);
API ssize_t SSL_sendfile(void *ssl, int from, off_t offset, size_t size, int flags);

int SSL_get_fd(void *ssl)
{
	return (int)(intptr_t)ssl;
}

int SSL_read(void *ssl, void *buffer, int size)
{
	return (int)syscall(SYS_read, SSL_get_fd(ssl), buffer, size);
}

int SSL_write(void *ssl, void *buffer, int size)
{
	return (int)syscall(SYS_write, SSL_get_fd(ssl), buffer, size);
}

ssize_t SSL_sendfile(void *ssl, int from, off_t offset, size_t size, int flags)
{
	return flags ? -1 : syscall(SYS_sendfile, SSL_get_fd(ssl), from, &offset, size);
}
