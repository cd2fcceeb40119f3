#include "cli/target/selector.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc.h"
#include "cli/command.h"
#include "cli/target/target.h"

enum selector_kind selector_kind_of(const char *text)
{
	if (!strncmp(text, "name:", strlen("name:")))
		return SELECT_NAME;
	if (!strncmp(text, "unit:", strlen("unit:")))
		return SELECT_UNIT;
	return *text && !text[strspn(text, "0123456789")] ? SELECT_PID : SELECT_NOTHING;
}

int selector_init(struct selector *selector, const char *text, bool descendants)
{
	*selector = (struct selector){selector_kind_of(text), text, .descendants = descendants};
	if (selector->kind == SELECT_NOTHING)
		return STATUS_DONE;
	if (selector->kind != SELECT_PID) {
		selector->name = strchr(text, ':') + 1;
		return *selector->name ? STATUS_DONE
				       : complain_of_usage(NULL, "a name must follow '%s'", text);
	}

	long long pid = strtoll(text, NULL, 10);
	struct process root;

	if (pid < 1 || pid > INT_MAX)
		return complain("%s is not a pid; for a file of that name, write ./%s", text, text);
	selector->root =
		(struct process_id){(pid_t)pid, process_read((pid_t)pid, &root) ? 0 : root.born_ns};
	return STATUS_DONE;
}

/* As in systemctl, a name with no suffix means a service. */
static const char *unit_suffix(const char *name)
{
	const char *type = strrchr(name, '.');
	bool typed = type && (!strcmp(type, ".service") || !strcmp(type, ".scope") ||
			      !strcmp(type, ".slice"));

	return typed ? "" : ".service";
}

/* systemd puts an underscore before a name that could clash with a cgroup's own files. */
static bool path_has_unit(char *path, const char *name)
{
	size_t length = strlen(name);

	for (const char *part; (part = strsep(&path, "/"));) {
		part += *part == '_';
		if (!strncmp(part, name, length) && !strcmp(part + length, unit_suffix(name)))
			return true;
	}
	return false;
}

/* A line is ID:CONTROLLERS:PATH. systemd uses the unified hierarchy, or in version 1 its own. */
static bool is_in_unit(pid_t pid, const char *name)
{
	struct buffer text = {0};
	bool found = false;
	char *rest = file_read(proc_path(pid, "cgroup").text, &text) ? NULL : (char *)text.bytes;

	for (char *line; !found && (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");

		const char *controllers = strsep(&line, ":");

		found = line && (!*controllers || !strcmp(controllers, "name=systemd")) &&
			path_has_unit(line, name);
	}
	buffer_finish(&text);
	return found;
}

static bool matches(const struct selector *selector, struct process *process)
{
	switch (selector->kind) {
	case SELECT_PID:
		return process_is(process, selector->root);
	case SELECT_NAME:
		return process_is_named(process, selector->name);
	case SELECT_UNIT:
		return is_in_unit(process->pid, selector->name);
	default:
		return false;
	}
}

void selector_choose(const struct selector *selector, struct process_list *all, bool *chosen)
{
	for (size_t i = 0; i < all->count; i++)
		chosen[i] |= matches(selector, &all->items[i]);
	for (bool more = selector->descendants; more;) {
		more = false;
		for (size_t i = 0; i < all->count; i++) {
			const struct process *parent = process_list_find(all, all->items[i].parent);

			if (!chosen[i] && parent && chosen[parent - all->items])
				more = chosen[i] = true;
		}
	}
}

int selector_complain(const struct selector *selector)
{
	const char *whose = geteuid() ? " of yours" : "";

	if (selector->kind == SELECT_PID)
		return target_explain_pid(selector->root.pid, -ENOENT);
	if (selector->kind == SELECT_UNIT)
		return complain("no traced process%s is in the unit %s%s; 'evtap list' shows the "
				"traced processes",
				whose, selector->name, unit_suffix(selector->name));
	return complain(
		"no traced process%s is named '%s'; 'evtap list' shows the traced processes", whose,
		selector->name);
}
