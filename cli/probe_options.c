#include "cli/probe_options.h"

#include <stdlib.h>
#include <string.h>

#include "cli/target/selector.h"

const struct command_option probe_option_table[PROBE_OPTIONS] = {
	[PROBE_OPTION_USDT] = {"usdt",
			       "time the span between two USDT probes, written as "
			       "PROVIDER:START,DONE[,ABORT]; can be repeated",
			       "PAIR"},
	[PROBE_OPTION_UPROBE] = {"uprobe",
				 "time each call of a function, written as [FILE:]FUNCTION; it may "
				 "be a glob, and can be repeated",
				 "NAME"},
	[PROBE_OPTION_UNTIL] = {"until",
				"end the span of the --uprobe before it when this function is "
				"called, not when the first one returns",
				"NAME"},
	[PROBE_OPTION_PAIR_BY] =
		{"pair-by",
		 "match the start and end of the probe before it by a value, on any thread: arg0, "
		 "or arg0,arg1 if the end has it in another argument",
		 "VALUE"},
	[PROBE_OPTION_NAME_BY] =
		{"name-by",
		 "name the spans of the probe before it by a value, such as arg0:sql; the types "
		 "are int, uint, long, ulong, hex, sql, path and text",
		 "VALUE"},
	[PROBE_OPTION_ATTRIBUTE] = {"attribute",
				    "add a value to the spans of the probe before it, such as "
				    "size=arg2; up to 4 for each probe",
				    "KEY=VALUE"},
	[PROBE_OPTION_CHILDREN] =
		{"children", "also probe the child processes, at any depth, including later ones"},
	[PROBE_OPTION_SCHEDULER] =
		{"scheduler", "for a pid that is already traced: take the exact running and "
			      "waiting times of its spans, and who woke them, from the kernel"},
};

static struct probe_options given;

const struct probe_options *probe_options(void)
{
	return &given;
}

bool probes_take_setting(const struct setting *setting)
{
	return setting->show && strcmp(setting->name, "tracing") != 0;
}

void probe_options_note_setting(const struct setting *setting)
{
	given.has_settings = true;
	given.dependent = setting->name;
}

void probe_options_reveal(void)
{
	given.reveals = true;
}

static int add_to_last(const struct command *command, enum probe_option option, const char *text)
{
	const char *name = probe_option_table[option].name;

	if (!given.count)
		return complain_of_usage(
			command, "--%s must come after the --usdt or --uprobe that it applies to",
			name);

	struct probe_spec *spec = &given.specs[given.count - 1];
	const char **place = option == PROBE_OPTION_UNTIL     ? &spec->until
			     : option == PROBE_OPTION_PAIR_BY ? &spec->pair_by
			     : option == PROBE_OPTION_NAME_BY ? &spec->name_by
							      : spec->attributes;
	const int most = option == PROBE_OPTION_ATTRIBUTE ? PROBE_ATTRIBUTES_MAX : 1;

	if (option == PROBE_OPTION_UNTIL && spec->is_usdt)
		return complain_of_usage(
			command,
			"--until works only with --uprobe; a --usdt already names its end");
	for (int i = 0; i < most; i++) {
		if (!place[i]) {
			place[i] = text;
			return STATUS_DONE;
		}
	}
	return complain_of_usage(command, "a probe takes at most %d --%s", most, name);
}

static bool is_bare(const struct probe_spec *spec)
{
	return !spec->until && !spec->pair_by && !spec->name_by && !*spec->attributes;
}

static void drop_repeats(void)
{
	size_t kept = 0;

	for (size_t i = 0; i < given.count; i++) {
		const struct probe_spec *spec = &given.specs[i];
		bool is_new = true;

		for (size_t before = 0; is_new && is_bare(spec) && before < kept; before++)
			is_new = !is_bare(&given.specs[before]) ||
				 strcmp(given.specs[before].text, spec->text) != 0;
		if (is_new)
			given.specs[kept++] = *spec;
	}
	given.count = kept;
}

int probe_options_take(const struct command *command, enum probe_option option, const char *text)
{
	if (option == PROBE_OPTION_CHILDREN) {
		given.children = true;
		given.dependent = probe_option_table[option].name;
		return STATUS_DONE;
	}
	if (option == PROBE_OPTION_SCHEDULER) {
		given.scheduler = true;
		return STATUS_DONE;
	}
	if (option != PROBE_OPTION_USDT && option != PROBE_OPTION_UPROBE)
		return add_to_last(command, option, text);
	if (given.count == PROBES_MAX)
		return complain_of_usage(command, "a command takes at most %d probes", PROBES_MAX);
	given.specs[given.count++] = (struct probe_spec){option == PROBE_OPTION_USDT, text};
	return STATUS_DONE;
}

int probe_options_check(const struct invocation *invocation)
{
	const struct command *command = invocation->command;

	drop_repeats();
	if (!probes_are_wanted() && given.dependent)
		return complain_of_usage(
			command, "--%s works only with --usdt or --uprobe%s", given.dependent,
			given.has_settings ? "; for a traced process, use 'evtap set'" : "");
	if (!probes_are_wanted())
		return STATUS_DONE;
	if (given.scheduler && given.count)
		return complain_of_usage(command, "--usdt and --uprobe already include the "
						  "scheduler's events; leave out --scheduler");
	if (!invocation->operand_count)
		return complain_of_usage(command, "probes need a TARGET");
	for (int i = 0; i < invocation->operand_count; i++) {
		if (selector_kind_of(invocation->operands[i]) == SELECT_NOTHING)
			return complain_of_usage(
				command, "probes need a pid, name:PROG or unit:NAME, not %s",
				invocation->operands[i]);
	}
	/* The command's --out is also the folder for snapshots that triggers write. */
	for (size_t i = 0; i < invocation->value_count; i++) {
		const struct option_value *value = &invocation->values[i];
		const struct command_option *option = &command->options[value->option];

		if (!strcmp(option->name, "out") && !strcmp(option->value, "DIR") &&
		    setenv("EVTAP_OUT", value->text, 1))
			return complain("out of memory");
	}
	return STATUS_DONE;
}
