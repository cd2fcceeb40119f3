#include "collector/cpu_limit.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/proc.h"

uint32_t cpu_limit_affinity(pid_t pid)
{
	static const char key[] = "\nCpus_allowed_list:";
	struct buffer text = {0};
	char *at = file_read(proc_path(pid, "status").text, &text)
			   ? NULL
			   : strstr((char *)text.bytes, key);
	uint32_t count = 0;

	/* As in "0-3,8". */
	for (at = at ? at + strlen(key) : NULL; at && (*at == '\t' || *at == ',');) {
		const unsigned long first = strtoul(at + 1, &at, 10);

		count += *at == '-' ? strtoul(at + 1, &at, 10) - first + 1 : 1;
	}
	buffer_finish(&text);
	return count;
}

/* The number in that place of a cgroup's file. 0 for "max" and -1, which mean no limit. */
static uint64_t read_number(const char *mount, const char *group, const char *file, int place)
{
	char path[PATH_MAX], text[64], *at = text;
	long long number = 0;

	snprintf(path, sizeof(path), "/sys/fs/cgroup%s%s/%s", mount, group, file);
	proc_read(path, text, sizeof(text));
	for (int i = 0; i <= place; i++)
		number = strtoll(at, &at, 10);
	return number > 0 ? number : 0;
}

/* A container may have its own cgroup mounted as the root, so a missing folder is passed over. */
static uint64_t least_quota(char *group, bool is_unified)
{
	uint64_t least = UINT64_MAX;

	for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
		*end = '\0';

		const uint64_t quota_us =
			is_unified ? read_number("", group, "cpu.max", 0)
				   : read_number("/cpu", group, "cpu.cfs_quota_us", 0);
		const uint64_t period_us =
			is_unified ? read_number("", group, "cpu.max", 1)
				   : read_number("/cpu", group, "cpu.cfs_period_us", 0);

		if (quota_us && period_us)
			least = min_u64(least, quota_us * 1000 / period_us);
	}
	return least;
}

static bool has_cpu_controller(char *controllers)
{
	for (const char *name; (name = strsep(&controllers, ","));) {
		if (!strcmp(name, "cpu"))
			return true;
	}
	return false;
}

/* A line is ID:CONTROLLERS:PATH. A path that starts with "/.." lies outside what we can see. */
uint32_t cpu_limit_quota(pid_t pid)
{
	struct buffer text = {0};
	char *rest = file_read(proc_path(pid, "cgroup").text, &text) ? NULL : (char *)text.bytes;
	uint64_t least = UINT64_MAX;

	for (char *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");

		char *controllers = strsep(&line, ":");

		if (line && strncmp(line, "/..", 3) != 0 &&
		    (!*controllers || has_cpu_controller(controllers)))
			least = min_u64(least, least_quota(line, !*controllers));
	}
	buffer_finish(&text);
	return least <= UINT32_MAX ? least : 0;
}
