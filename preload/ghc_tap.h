/* Connects the GHC runtime of this process to its collector, which is inside it or beside it. */
#pragma once

#include "preload/ghc_runtime.h"

/* As the runtime opens its log: once in each process. If that fails, it says why. */
void ghc_tap_start(const struct ghc_runtime *runtime);

/* Passes on one write of the runtime's. With the collector beside us, it makes no system call. */
void ghc_tap_write(const void *bytes, size_t size);
