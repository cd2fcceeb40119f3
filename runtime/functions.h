/*
 * The sites of instrumented functions. Such a site has no name, only a module and an offset, which
 * stay true after a dlclose(). The collector finds the name. All but the start is lock-free.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/build_id.h"
#include "runtime/sites.h"

#define HOOK_SITE_SLOTS (1u << 18)

/* A program or library, as the strings of a site of its own. */
struct module {
	struct build_id build_id;
	char path[]; /* as the loader has it: empty for the program */
};

/* What is known of one call of the entry hook. A function has one wherever it was inlined. */
struct hook_site {
	_Atomic uintptr_t function; /* stored last */
	uint32_t pc;
	uint16_t site;
	_Atomic uint16_t frame_words; /* a hint: from the stack pointer to the return address */
};

extern struct functions {
	struct hook_site *hook_sites;
	_Atomic uintptr_t unloading; /* high bits, which make every probe miss */
	atomic_bool crowded;         /* a call was left out, for want of room on a thread's stack */
	atomic_bool muted[SITE_LIMIT]; /* the collector sets these for what is filtered out */
} functions __attribute__((visibility("hidden")));

/* Once, after sites_init(). Returns 0 or a negative errno. */
int functions_init(void);

static inline struct hook_site *hook_site_at(uintptr_t pc, unsigned int step)
{
	return &functions.hook_sites[(pc / 16 + step) % HOOK_SITE_SLOTS];
}

static inline bool hook_site_matches(const struct hook_site *hook, uintptr_t function, uintptr_t pc)
{
	/* These pair with the releases in functions_end_unload() and hook_site_get(). */
	function |= atomic_load_explicit(&functions.unloading, memory_order_acquire);
	return atomic_load_explicit(&hook->function, memory_order_acquire) == function &&
	       hook->pc == (uint32_t)pc;
}

/* Fills and returns `spare` if the probe cannot be kept. */
struct hook_site *hook_site_get(uintptr_t function, uintptr_t pc, struct hook_site *spare);

/* Round a dlclose(), after which other code may come to the same addresses. */
void functions_begin_unload(void);
void functions_end_unload(bool started);

/* Whether two addresses lie in one program or library. */
bool functions_share_module(uintptr_t one, uintptr_t other);

/* NULL unless the site is a function's. Its `line` is then the function's address in the file. */
const struct module *function_module(const struct site_copy *site);
