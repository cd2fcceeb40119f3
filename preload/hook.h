/* Our stand-ins for libc's functions. Each passes its call on to the next library that has one. */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

#include "base/macros.h"

/* Declares hook_NAME(), which the library exports as NAME. Add that to libevtap.map too. */
#define HOOK(type, name)                                                                           \
	AT_LOAD static void *_Atomic next_##name;                                                  \
	__attribute__((visibility("default"))) type hook_##name __asm__(#name)

#define NEXT(name) ((__typeof__(&hook_##name))hook_find_next(&next_##name, #name))

/* NULL until it has been looked up. */
#define KNOWN_NEXT(name)                                                                           \
	((__typeof__(&hook_##name))atomic_load_explicit(&next_##name, memory_order_relaxed))

#define FIND_NEXT(a, b, c, d, e, f)                                                                \
	((void)NEXT(a), (void)NEXT(b), (void)NEXT(c), (void)NEXT(d), (void)NEXT(e), (void)NEXT(f))

static inline void *hook_find_next(void *_Atomic *known, const char *name)
{
	void *next = atomic_load_explicit(known, memory_order_relaxed);

	if (!next) {
		const int saved = errno;

		next = dlsym(RTLD_NEXT, name);
		atomic_store_explicit(known, next, memory_order_relaxed);
		errno = saved;
	}
	return next;
}
