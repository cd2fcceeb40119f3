/* Preloaded, this makes evtap's loading of a locale slow, and leaves files to say how far it is. */
#include <dlfcn.h>
#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((visibility("default"))) locale_t newlocale(int mask, const char *name, locale_t base)
{
	locale_t (*next)(int, const char *, locale_t) = dlsym(RTLD_NEXT, "newlocale");

	mkdir("loading", 0700);
	usleep(300000);
	rmdir("loading");
	return next(mask, name, base);
}
