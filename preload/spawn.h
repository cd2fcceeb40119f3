/* Starts the collector's process. The host's malloc(), fork handlers and wait() see nothing of it.
 */
#pragma once

#include "live/family/memory.h"

/* Makes the family's memory, with this header. Returns the collector's pid, or a negative errno. */
pid_t spawn_collector(const struct family_header *header, const char *library_path);
