/* Preloaded, this makes a disk on which no snapshot is ever finished. */
#include <unistd.h>

#include "base/macros.h"

__attribute__((visibility("default"))) int linkat(int from_folder UNUSED, const char *from UNUSED,
						  int to_folder UNUSED, const char *to UNUSED,
						  int flags UNUSED)
{
	for (;;)
		pause();
}
