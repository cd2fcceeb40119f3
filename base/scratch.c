#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int scratch_open(void)
{
	const char *folder = secure_getenv("TMPDIR");
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/evtap.XXXXXX", folder && *folder ? folder : P_tmpdir);

	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return -errno;
	unlink(path);
	return fd;
}
