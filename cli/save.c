#include "cli/save.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

int save_snapshot(const char *folder, const struct snapshot *snapshot, struct snapshot_paths *out)
{
	struct snapshot_files files;

	int fd = snapshot_folder_open(folder ? folder : ".");
	if (fd < 0)
		return fd;

	int err = snapshot_files_write(fd, snapshot, 0, &files);
	close(fd);
	if (err)
		return err;

	const char *prefix = folder ? folder : "";
	const char *slash = *prefix && prefix[strlen(prefix) - 1] != '/' ? "/" : "";

	snprintf(out->svg, sizeof(out->svg), "%s%s%s", prefix, slash, files.svg);
	snprintf(out->text, sizeof(out->text), "%s%s%s", prefix, slash, files.text);
	return 0;
}
