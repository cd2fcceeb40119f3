/* Keeps a deadlock that an exception or the exit is about to break. */
#pragma once

#include "analyzer/state.h"

/* A blocked thread is about to run, with no wake-up: for an exception, or because of the exit. */
void deadlocks_on_kill(struct analyzer *analyzer, const struct traced_thread *thread);
