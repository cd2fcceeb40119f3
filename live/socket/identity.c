#include "live/socket/identity.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "base/proc.h"
#include "live/family/memory.h"

static void parse_pids(char *at, struct identity *identity)
{
	for (size_t i = 0; *at == '\t' && i < ARRAY_SIZE(identity->pids); i++) {
		identity->pids[i] = (pid_t)strtol(at, &at, 10);
		identity->depth = i;
	}
}

int identity_read(pid_t pid, struct identity *out)
{
	char *line = NULL;
	size_t size = 0;
	FILE *status = fopen(proc_path(pid, "status").text, "re");

	if (!status)
		return errno == ENOENT ? -ESRCH : -errno;
	*out = (struct identity){.pids = {pid}};

	bool zombie = false, alone = false, reaped = false;

	while (getline(&line, &size, status) > 0) {
		char *at = strchr(line, '\t');

		if (!strncmp(line, "Uid:\t", 5))
			for (size_t i = 0; i < ARRAY_SIZE(out->uids); i++)
				out->uids[i] = strtoul(at, &at, 10);
		else if (!strncmp(line, "PPid:\t", 6))
			out->parent = (pid_t)strtol(at, NULL, 10);
		else if (!strncmp(line, "NStgid:\t", 8))
			parse_pids(at, out);
		out->is_evtap |= !strncmp(line, "Name:\tevtap", 11);
		out->is_collector |= !strcmp(line, "Name:\t" FAMILY_COLLECTOR_NAME "\n");
		zombie |= !strncmp(line, "State:\tZ", 8);
		alone |= !strcmp(line, "Threads:\t1\n");
		/* As it is reaped, the kernel gives 0 for its threads and for its parent. */
		reaped |= !strcmp(line, "Threads:\t0\n");
	}

	bool vanished = !feof(status);

	free(line);
	fclose(status);
	return vanished || reaped || (zombie && alone) ? -ESRCH : 0;
}

bool identity_has_uid(const struct identity *identity, uid_t uid)
{
	return uid == identity->uids[0] || uid == identity->uids[1] || uid == identity->uids[2];
}

bool identity_descends_from(const struct identity *identity, pid_t ancestor)
{
	struct identity at = *identity;

	while (at.parent != ancestor)
		if (identity_read(at.parent, &at))
			return false;
	return true;
}

pid_t identity_next_pid(DIR *proc)
{
	pid_t pid = 0;

	for (const struct dirent *entry; !pid && (entry = readdir(proc));)
		pid = (pid_t)strtol(entry->d_name, NULL, 10);
	return pid;
}
