/* Shells and build tools, which inherit the library on its way to the service that they start. */
#pragma once

#include <stdbool.h>

/* Whether this process is one of those that build a Haskell program. */
bool wrapper_is_build_tool(void);

/* Whether it is the command of `evtap run`, and not one that is there to start another. */
bool wrapper_was_asked_for(void);
