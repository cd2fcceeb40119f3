/* Runs the subcommand, and checks that its output was written. */
#include <locale.h>
#include <string.h>

#include "cli/command.h"
#include "cli/help.h"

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
	return complain_of_usage(NULL, "unknown %s '%s'", *name == '-' ? "option" : "command",
				 name);
}

int main(int argc, char **argv)
{
	int status = dispatch(argc - 1, argv + 1);

	return finish_output(0) ? STATUS_FAILED : status;
}
