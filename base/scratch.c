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

static int open_unnamed(char *template)
{
	int fd = mkostemp(template, O_CLOEXEC);

	if (fd < 0)
		return -errno;
	unlink(template);
	return fd;
}

int scratch_open(void)
{
	char path[PATH_MAX];

	scratch_template(path);
	return open_unnamed(path);
}

int scratch_open_large(void)
{
	const char *folder = secure_getenv("TMPDIR");
	int fd = folder && *folder ? -1 : open_unnamed((char[]){"/var/tmp/evtap.XXXXXX"});

	return fd < 0 ? scratch_open() : fd;
}
