/* The phases that the compiler logs with -ddump-timings or -v2, as "GHC:started: Parser [Main]". */
#pragma once

#include "analyzer/state.h"

bool ghc_phases_is_message(struct strview text);

/* False unless the message starts or finishes a phase. */
bool ghc_phases_on_message(struct analyzer *analyzer, struct traced_thread *thread,
			   struct strview text);
