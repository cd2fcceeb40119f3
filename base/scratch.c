#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void scratch_template(char *path)
{
	const char *folder = secure_getenv("TMPDIR");

	snprintf(path, PATH_MAX, "%s/evtap.XXXXXX", folder && *folder ? folder : P_tmpdir);
}

int scratch_open(void)
{
	char path[PATH_MAX];

	scratch_template(path);

	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return -errno;
	unlink(path);
	return fd;
}
