/* When the tracing of instrumented functions starts, and what a dlclose() means to it. */
#include <errno.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/api.h"
#include "preload/guest.h"
#include "runtime/calls.h"
#include "runtime/functions.h"

static atomic_bool prepared, constructed;

static void prepare_once(void)
{
	if (api_make_rings())
		return;

	int err = calls_init(guest_settings()->depth);

	if (err)
		guest_say("cannot trace functions: %s", strerrordesc_np(-err));
	atomic_store(&prepared, !err);
}

static bool prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, prepare_once);
	return atomic_load(&prepared);
}

/*
 * Before our constructor, the hook may be deep in the host's own allocator, which the collector's
 * start would call. Events then wait in the rings. Before libc's, there are no settings yet.
 */
bool calls_may_start(void)
{
	const int saved = errno;
	const bool late = atomic_load(&constructed);
	const bool ready = (late || environ) && prepare();

	if (ready &&
	    (late || functions_share_module((uintptr_t)malloc, (uintptr_t)gnu_get_libc_version)))
		api_start();
	errno = saved;
	return ready;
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
	if (map || atomic_load(&prepared))
		calls_start();
	errno = saved;
}

__attribute__((visibility("default"))) int dlclose(void *handle)
{
	int (*next)(void *handle) = dlsym(RTLD_NEXT, "dlclose");

	functions_begin_unload();

	int result = next(handle);

	functions_end_unload(atomic_load(&prepared));
	return result;
}
