/* Runs the subcommand, and checks that its output was written. */
#include <locale.h>
#include <string.h>

#include "cli/command.h"
#include "cli/help.h"
#include "cli/suggest.h"

static int complain_of_command(const char *name)
{
	struct suggestion suggestion = {name, strlen(name)};

	if (*name == '-')
		return complain_of_usage(NULL,
					 "unknown option '%s'; the command comes first, as in: "
					 "evtap totals --json name:service",
					 name);
	for (const struct command *const *at = command_table; *at; at++)
		suggestion_consider(&suggestion, (*at)->name);
	if (suggestion.best)
		return complain_of_usage(NULL, "unknown command '%s'; did you mean '%s'?", name,
					 suggestion.best);
	if (strpbrk(name, "./:0123456789"))
		return complain_of_usage(NULL,
					 "unknown command '%s'; use 'evtap run -- %s' to start a "
					 "program, or 'evtap totals %s' to read a process or a log",
					 name, name, name);
	return complain_of_usage(NULL, "unknown command '%s'", name);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 1) {
		help_print_overview(stderr);
		return STATUS_USAGE;
	}
	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V")) {
		puts("evtap " EVTAP_VERSION);
		return STATUS_DONE;
	}

	bool help =
		!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help");
	if (help && argc == 1) {
		help_print_overview(stdout);
		return STATUS_DONE;
	}

	const char *name = help ? argv[1] : argv[0];
	for (const struct command *const *at = command_table; *at; at++) {
		if (strcmp(name, (*at)->name) != 0)
			continue;
		if (help) {
			help_print(*at);
			return STATUS_DONE;
		}
		setlocale(LC_CTYPE, "");
		return command_run(*at, argc, argv);
	}
	return complain_of_command(name);
}

int main(int argc, char **argv)
{
	int status = dispatch(argc - 1, argv + 1);

	return finish_output(0) ? STATUS_FAILED : status;
}
