/* Preloaded after the library, it changes what getenv() and getrlimit() answer. */
#include <dlfcn.h>
#include <string.h>
#include <sys/resource.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT char *own_getenv(const char *name) __asm__("getenv");
EXPORT int own_getrlimit(int resource, struct rlimit64 *limit) __asm__("getrlimit");
EXPORT int own_getrlimit64(int resource, struct rlimit64 *limit) __asm__("getrlimit64");

char *own_getenv(const char *name)
{
	if (!strcmp(name, "GHCRTS"))
		return "-N3";
	return ((char *(*)(const char *))dlsym(RTLD_NEXT, "getenv"))(name);
}

int own_getrlimit(int resource, struct rlimit64 *limit)
{
	const int result = prlimit64(0, resource, NULL, limit);

	if (resource == RLIMIT_MSGQUEUE)
		limit->rlim_cur = 32;
	return result;
}

int own_getrlimit64(int resource, struct rlimit64 *limit)
{
	const int result = prlimit64(0, resource, NULL, limit);

	if (resource == RLIMIT_MSGQUEUE)
		limit->rlim_cur = 64;
	return result;
}
