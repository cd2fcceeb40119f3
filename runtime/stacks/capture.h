#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/*
 * From the signal's handler: puts a sample of the interrupted thread in the rings. With
 * `copies_stack`, a thread that runs no Haskell gives its stack to the unwinder. Sets errno.
 */
void capture_sample(const ucontext_t *context, uint64_t cpu_ns, bool copies_stack);
