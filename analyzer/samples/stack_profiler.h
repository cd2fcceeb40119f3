/* The samples that ghc-stack-profiler 0.1 to 0.4 logs as binary messages. */
#pragma once

#include "analyzer/state.h"

bool stack_profiler_is_message(struct strview message);

/* Only for one that is. */
void stack_profiler_on_message(struct analyzer *analyzer, struct strview message);

void stack_profiler_finish(struct analyzer *analyzer);
