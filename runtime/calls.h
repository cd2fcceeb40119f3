/*
 * The hooks of -finstrument-functions. Each thread has a stack of its open calls, by which it
 * notices those that were left without an exit hook, and opens them again after a loss.
 *
 * exit() ends its thread's open calls, and a forked child starts them anew. After swapcontext(),
 * calls on a lower stack count as nested, and a switch to a higher one ends them. A function that
 * was inlined into the one that catches an exception has no frame to lose: it stays open until it
 * is called again or the catcher returns.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CALLS_DEPTH_MAX 16000

/*
 * Once, when the process has its rings. Deeper calls than `depth` are left out. `program_path` must
 * last. Returns 0 or a negative errno.
 */
int calls_init(uint32_t depth, const char *program_path);

/*
 * Whoever links the hooks defines this. A thread's first hook calls it, and is traced if it returns
 * true, which it may once calls_init() has succeeded. The hooks do nothing while it runs.
 */
bool calls_may_start(void);

/* Calls that now, with the hooks off as they would be. */
bool calls_start(void);

/* Ends this thread's open calls, which will never return. */
void calls_end_all(void);

/* NOLINTBEGIN(bugprone-reserved-identifier): the compilers chose these names */
void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);
/* NOLINTEND(bugprone-reserved-identifier) */
