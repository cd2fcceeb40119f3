/* Preloaded, this makes a disk on which no snapshot is ever finished. */
#include <stdio.h>
#include <unistd.h>

__attribute__((visibility("default"))) int renameat2(int from_folder, const char *from,
						     int to_folder, const char *to, unsigned flags)
{
	(void)from_folder, (void)from, (void)to_folder, (void)to, (void)flags;
	for (;;)
		pause();
}
