/* When the tracing of instrumented functions starts, and what a dlclose() means to it. */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "preload/api.h"
#include "preload/guest.h"
#include "preload/sandbox.h"
#include "runtime/calls.h"
#include "runtime/functions.h"
#include "runtime/haskell_thread.h"

AT_LOAD static atomic_bool prepared, constructed;

static void prepare(void)
{
	static char program[PATH_MAX];

	if (api_start())
		return;
	strcpy(program, "program");
	if (readlink("/proc/thread-self/exe", program, sizeof(program) - 1) > 0 &&
	    strstr(program, " (deleted)"))
		*strstr(program, " (deleted)") = '\0';

	int err = calls_init(guest_settings()->depth, program);

	if (err)
		guest_say("cannot trace functions: %s", errno_text(-err));
	atomic_store(&prepared, !err);
}

/* Before libc's constructor has run, there are no settings yet. */
bool calls_may_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const int saved = errno;

	if ((environ || atomic_load(&constructed)) && !sandbox_is_known())
		pthread_once(&once, prepare);
	errno = saved;
	return atomic_load(&prepared);
}

/* The loader has relocated these entries, unless they are read-only. */
static const void *dynamic_entry(const struct link_map *map, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == tag)
			return (const void *)(entry->d_un.d_ptr +
					      (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0));
	}
	return NULL;
}

static bool imports_hook(const struct link_map *map)
{
	const ElfW(Sym) *symbols = dynamic_entry(map, DT_SYMTAB);
	const char *names = dynamic_entry(map, DT_STRTAB);
	const uint32_t *hash = dynamic_entry(map, DT_GNU_HASH);

	/* Either table's second word is a count of symbols that takes in the undefined ones. */
	hash = hash ? hash : dynamic_entry(map, DT_HASH);
	for (uint32_t i = 1; symbols && names && hash && i < hash[1]; i++) {
		if (symbols[i].st_shndx == SHN_UNDEF &&
		    !strcmp(names + symbols[i].st_name, "__cyg_profile_func_enter"))
			return true;
	}
	return false;
}

/* This is a safer place to start than the first hook, which may be in a signal handler. */
__attribute__((constructor)) static void look_for_hooks(void)
{
	const int saved = errno;
	const struct link_map *map = _r_debug.r_map;

	while (map && !imports_hook(map))
		map = map->l_next;
	atomic_store(&constructed, true);
	if (map)
		calls_start();
	errno = saved;
}

__attribute__((visibility("default"))) int dlclose(void *handle)
{
	int (*next)(void *handle) = dlsym(RTLD_NEXT, "dlclose");

	functions_begin_unload();

	int result = next(handle);

	functions_end_unload(atomic_load(&prepared));
	haskell_thread_on_unload();
	return result;
}
