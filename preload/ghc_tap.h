/* Connects the GHC runtime of this process to its collector, which is inside it or beside it. */
#pragma once

#include "preload/ghc_runtime.h"

/*
 * Before the runtime reads its options: chooses the collector's place. Returns whether the runtime
 * is to be tapped. It is not if its events come from the socket in EVTAP_EVENTLOG, which sets
 * `*has_socket`, nor if there can be no collector, which has then been said.
 */
bool ghc_tap_prepare(const struct ghc_runtime *runtime, bool *has_socket);

/* As the runtime opens its log: once in each process. If that fails, it says why. */
void ghc_tap_start(const struct ghc_runtime *runtime);

/* Passes on one write of the runtime's. With the collector beside us, it makes no system call. */
void ghc_tap_write(const void *bytes, size_t size);
