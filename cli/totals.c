#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "cli/by_attribute.h"
#include "cli/command.h"
#include "cli/members.h"
#include "cli/target/local.h"
#include "cli/target/merged.h"
#include "cli/target/stream.h"
#include "report/text/groups.h"
#include "report/text/table.h"

#define NARROWEST_SUMMARY 80

enum {
	OPTION_JSON,
	OPTION_FOR,
	OPTION_SLOWEST,
	OPTION_ALL,
	OPTION_BY,
	OPTION_PAYERS,
	OPTION_VERBOSE,
	OPTION_CHILDREN,
	OPTION_RANGE,
};

static bool has_span(const struct snapshot *snapshot, const char *name)
{
	const struct span_row *spans = snapshot_rows(snapshot, SNAPSHOT_SPANS);

	for (size_t i = 0; i < snapshot_count(snapshot, SNAPSHOT_SPANS); i++) {
		if (!strcmp(snapshot_text(snapshot, spans[i].name), name))
			return true;
	}
	return false;
}

/* A server's first process often only forks workers. */
static void hint_at_children(const struct target *target, const struct snapshot *snapshot)
{
	char first[2];

	if (target->pid && !snapshot_count(snapshot, SNAPSHOT_SPANS) &&
	    proc_read(proc_path(target->pid, "task/%d/children", target->pid).text, first,
		      sizeof(first)))
		puts("\nThis process has children. --children takes in their spans.");
}

/* The key is GROUPING_KEYS for an attribute. */
static int read_grouping(const struct invocation *invocation, struct groups_opts *opts)
{
	const char *const *options = invocation->options;

	*opts = (struct groups_opts){
		.most_groups = options[OPTION_ALL] ? SIZE_MAX : 100,
		.listed_from_ns = !options[OPTION_VERBOSE] ? FIGURE_NONE
				  : options[OPTION_ALL]    ? 0
							   : NS_PER_MS,
	};
	if (options[OPTION_PAYERS] && (options[OPTION_BY] || options[OPTION_SLOWEST]))
		return complain_of_usage(invocation->command,
					 "--payers does not go with --by or --slowest");
	if (options[OPTION_PAYERS])
		opts->key = GROUPING_FILE;
	if (!options[OPTION_BY] && options[OPTION_VERBOSE])
		return complain_of_usage(invocation->command, "--verbose needs --by");
	if (!options[OPTION_BY])
		return STATUS_DONE;
	if (options[OPTION_SLOWEST])
		return complain_of_usage(invocation->command, "--slowest does not go with --by");
	for (; opts->key <= GROUPING_TEMPLATE; opts->key++) {
		if (!strcmp(options[OPTION_BY], grouping_key_name(opts->key)))
			return STATUS_DONE;
	}
	opts->key = GROUPING_KEYS;
	if (options[OPTION_VERBOSE])
		return complain_of_usage(invocation->command,
					 "--verbose does not go with an attribute");
	return STATUS_DONE;
}

static int print_by_attribute(const struct invocation *invocation, uint64_t length_ns,
			      size_t most_rows)
{
	const char *name = invocation->options[OPTION_BY];
	const struct by_attribute_opts opts = {name + (*name == '@'), length_ns, most_rows,
					       invocation->options[OPTION_JSON]};
	struct target *target = NULL;
	int status = target_open_operands(invocation, OPTION_CHILDREN, &target);

	if (!status)
		status = target_read_range(target, invocation, OPTION_RANGE);
	if (!status)
		status = by_attribute_print(target, &opts);
	target_destroy(target);
	return status;
}

static int ask_of_build(struct target *target, const struct build_question *question)
{
	for (size_t i = 0; build_is_asked(question) && target_part(target, i); i++) {
		if (!target_part(target, i)->input)
			return complain(
				"--by template and --payers are for a build's traces, not for %s",
				target->name);
		target_part(target, i)->question = *question;
	}
	return STATUS_DONE;
}

static int explain_no_answer(const struct target *target, const struct build_question *question)
{
	return question->paid_for ? complain("no trace of %s has a header or a template '%s'; --by "
					     "detail and --by template list them",
					     target->name, question->paid_for)
				  : complain("%s has no instantiation of a template: clang's "
					     "-ftime-trace records those",
					     target->name);
}

static size_t summary_width(void)
{
	struct winsize size = {0};

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return size.ws_col ? MIN(MAX(size.ws_col, NARROWEST_SUMMARY), TABLE_WIDTH) : TABLE_WIDTH;
}

static int print_text(const struct invocation *invocation, struct target *target,
		      const struct snapshot *snapshot)
{
	const struct text_opts all = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX,
				      invocation->options[OPTION_SLOWEST]};
	const bool wants_all = invocation->options[OPTION_ALL];
	const int err = wants_all        ? report_text_with(stdout, snapshot, &all)
			: all.slowest_of ? report_span(stdout, snapshot, all.slowest_of)
					 : report_summary(stdout, snapshot, summary_width());

	return err ? err : members_report_text(stdout, target, snapshot, wants_all);
}

static int totals_run(const struct invocation *invocation)
{
	struct snapshot *snapshot = NULL;
	struct target *target = NULL;
	uint64_t length_ns = 0;
	struct groups_opts groups;
	const char *slowest_of = invocation->options[OPTION_SLOWEST];
	int status = invocation_duration(invocation, OPTION_FOR, &length_ns);
	if (!status)
		status = read_grouping(invocation, &groups);

	const struct build_question question = {!status && groups.key == GROUPING_TEMPLATE,
						invocation->options[OPTION_PAYERS]};

	target_plan_streams(length_ns);
	if (!status && groups.key == GROUPING_KEYS)
		return print_by_attribute(invocation, length_ns, groups.most_groups);
	target_plan_figures_only();
	if (!status)
		status = target_open_operands(invocation, OPTION_CHILDREN, &target);
	if (!status)
		status = target_read_range(target, invocation, OPTION_RANGE);
	for (size_t i = 0; !status && target_part(target, i); i++)
		target_part(target, i)->by_detail = groups.key == GROUPING_DETAIL;
	if (!status)
		status = ask_of_build(target, &question);
	if (!status)
		status = target_measure(target, SCOPE_TOTALS, length_ns, &snapshot);
	if (!status && build_is_asked(&question) && !snapshot_count(snapshot, SNAPSHOT_SPANS))
		status = explain_no_answer(target, &question);
	if (!status && slowest_of && !has_span(snapshot, slowest_of))
		status = complain("%s has no span named '%s'", target->name, slowest_of);
	if (!status && (invocation->options[OPTION_BY] || question.paid_for)) {
		status = finish_output(invocation->options[OPTION_JSON]
					       ? report_groups_json(stdout, snapshot, &groups)
					       : report_groups_text(stdout, snapshot, &groups));
	} else if (!status) {
		int err = invocation->options[OPTION_JSON]
				  ? members_report_json(stdout, target, snapshot)
				  : print_text(invocation, target, snapshot);

		if (!invocation->options[OPTION_JSON] && !invocation->options[OPTION_CHILDREN])
			hint_at_children(target, snapshot);
		status = finish_output(err);
	}
	if (!status)
		status = target_judge(target, snapshot);
	free(snapshot);
	target_destroy(target);
	return status;
}

const struct command totals_command = {
	.name = "totals",
	.summary = "print the totals of a process or a saved log",
	.synopsis = "TARGET... [--json] [--for TIME] [OPTIONS]",
	.details =
		"Prints one screen: the findings, the busiest spans and functions, GC and heap.\n"
		"--all prints every table. The figures of a process run from its start until\n"
		"now. Several targets are merged.\n\n" TARGET_HELP,
	.examples = "  evtap totals name:service\n"
		    "  evtap totals 4242 --for 5s --json | jq '.spans[0]'\n"
		    "  evtap totals name:server --children\n"
		    "  evtap totals name:compiler --by category --verbose\n"
		    "  evtap totals name:server --by customer\n"
		    "  evtap totals build/ --by detail\n"
		    "  evtap totals service.eventlog.zst\n",
	.options[OPTION_JSON] = {"json", "print JSON, with times in nanoseconds"},
	.options[OPTION_FOR] = {"for", FOR_HELP, "TIME"},
	.options[OPTION_SLOWEST] = {"slowest",
				    "show one span: its slowest, its waits and its functions",
				    "NAME"},
	.options[OPTION_ALL] = {"all", "print every table, not just one screen"},
	.options[OPTION_BY] = {"by", "group by category, name, detail, template or an attribute",
			       "KEY"},
	.options[OPTION_PAYERS] =
		{"payers", "of a C++ build: the time of a header or template, by source file",
		 "NAME"},
	.options[OPTION_VERBOSE] = {"verbose", "with --by, list the spans of 1ms or more too"},
	.options[OPTION_CHILDREN] = CHILDREN_OPTION,
	RANGE_OPTIONS(OPTION_RANGE),
	.required_operand = "TARGET",
	.max_operands = INT_MAX,
	.reveals = true,
	.probes = true,
	.names_code = true,
	.run = totals_run,
};
