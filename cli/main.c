/* Picks the subcommand, and sees that its results reached stdout. */
#include <locale.h>
#include <string.h>

#include "cli/command.h"

#define COMMAND_ADDRESS(name) &name##_command,
static const struct command *const commands[] = {FOR_EACH_COMMAND(COMMAND_ADDRESS)};

static void print_overview(FILE *out)
{
	fputs("evtap shows where a running program's time goes.\n\n"
	      "Usage: evtap COMMAND [ARGUMENTS]\n"
	      "       evtap --help | --version\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nTo begin, start a program with 'evtap run --top -- CMD'.\n"
	      "'evtap COMMAND --help' gives a command's options and examples.\n",
	      out);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 1) {
		print_overview(stderr);
		return STATUS_USAGE;
	}
	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V")) {
		puts("evtap " EVTAP_VERSION);
		return STATUS_DONE;
	}

	bool help =
		!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help");
	if (help && argc == 1) {
		print_overview(stdout);
		return STATUS_DONE;
	}

	const char *name = help ? argv[1] : argv[0];
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(name, commands[i]->name) != 0)
			continue;
		if (!help)
			return command_run(commands[i], argc, argv);
		command_print_help(commands[i]);
		return STATUS_DONE;
	}
	return complain_of_usage(NULL, "unknown %s '%s'", *name == '-' ? "option" : "command",
				 name);
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "");

	int status = dispatch(argc - 1, argv + 1);

	return finish_output(0) ? STATUS_FAILED : status;
}
