/*
 * The sites of instrumented functions. Such a site has no name, only a module and an offset, which
 * stay true after a dlclose(). The collector finds the name. All but the start is lock-free.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "base/build_id.h"
#include "runtime/sites.h"

#define HOOK_SITE_SLOTS (1u << 18)

/* A path is kept on a stack that may be small. A module with a longer one is sought by build id. */
#define MODULE_PATH_MAX 1024

/* A program or library, as the strings of a site of its own. */
struct module {
	struct build_id build_id;
	char path[MODULE_PATH_MAX + 1]; /* as the loader has it. The site ends with its NUL */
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
	_Atomic uintptr_t unloading; /* high bits, which make every hook site miss */
	const char *program_path;
} functions __attribute__((visibility("hidden")));

/* Once, when the process has its rings. Returns 0 or a negative errno. */
int functions_init(const char *program_path);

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

/* Fills and returns `spare` if the hook site cannot be kept. */
struct hook_site *hook_site_get(uintptr_t function, uintptr_t pc, struct hook_site *spare);

/* Round a dlclose(), after which other code may come to the same addresses. */
void functions_begin_unload(void);
void functions_end_unload(bool started);

/*
 * The number of the module's site, or 0 unless this site is a function's. Its `line` is then the
 * function's address in the file.
 */
static inline uint16_t function_module(const struct site_copy *site)
{
	uint16_t module = 0;

	if (site->size == sizeof(module))
		memcpy(&module, site->strings, sizeof(module));
	return module;
}
