#include "base/library.h"

#include <dlfcn.h>
#include <errno.h>

int library_load(const char *soname, const char *const *names, void **pointers, struct error *error)
{
	void *handle = dlopen(soname, RTLD_LAZY);

	for (size_t i = 0; names[i]; i++) {
		/* A second call writes nothing, as other threads may be reading the pointers. */
		if (!handle || (!pointers[i] && !(pointers[i] = dlsym(handle, names[i]))))
			return error_set(error, -ELIBACC,
					 "cannot load %s, which this command needs: %s", soname,
					 dlerror());
	}
	return 0;
}
