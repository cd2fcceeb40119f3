#include "cli/target/target.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"

#define NAME_PREFIX "name:"

bool target_is_path(const char *text)
{
	static const char *const prefixes[] = {NAME_PREFIX, "unit:", "unix:", "tcp:"};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (!strncmp(text, prefixes[i], strlen(prefixes[i])))
			return false;
	}
	return text[strspn(text, "0123456789")];
}

int target_open(const char *text, struct target **out)
{
	if (!strncmp(text, NAME_PREFIX, strlen(NAME_PREFIX)))
		return target_open_name(text + strlen(NAME_PREFIX), out);
	if (!*text)
		return complain_of_usage(NULL, "the TARGET is empty");
	if (text[strspn(text, "0123456789")])
		return target_open_log(text, out);

	long long pid = strtoll(text, NULL, 10);
	if (pid < 1 || pid > INT_MAX)
		return complain("%s is not a pid; for a file of that name, write ./%s", text, text);
	return target_open_pid((pid_t)pid, out);
}

void target_destroy(struct target *target)
{
	if (target)
		target->kind->destroy(target);
}

int target_measure(struct target *target, enum snapshot_scope scope, uint64_t length_ns,
		   struct snapshot **out)
{
	const struct target_kind *kind = target->kind;

	if (length_ns && !kind->live)
		return complain_of_usage(
			NULL, "--for needs a running process, and %s is a saved log", target->name);

	int err = length_ns ? kind->period(target, length_ns, out)
			    : kind->snapshot(target, scope, TARGET_TIMEOUT_MS, out);
	return err ? kind->explain(target, err) : STATUS_DONE;
}

int target_read_range(struct target *target, const struct invocation *invocation, int first_option)
{
	if (target->input)
		return range_read(invocation, first_option, target->input, &target->range);
	if (range_is_given(invocation, first_option))
		return complain_of_usage(
			invocation->command,
			"--from, --to and --last are for a saved log; for %s, use --for",
			target->name);
	return STATUS_DONE;
}
