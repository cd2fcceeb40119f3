/* What --help prints. completion.bash reads it too, so it relies on the columns of the options. */
#pragma once

#include "cli/command.h"

#define HELP_EXAMPLES                                                                              \
	"  evtap run --top -- ./service         # start a program and watch it live\n"             \
	"  evtap totals name:service            # from another terminal: what is slow\n"           \
	"  evtap profile name:service           # which functions use the CPU\n"                   \
	"  evtap report --html saved.eventlog   # turn a saved log into a web page\n"

#define HELP_TIME "TIME is a number with a unit (ns, us, ms, s, m, h or d), such as 250ms or 1.5s."

enum help_group {
	HELP_OWN,
	HELP_PROBES,
	HELP_SETTINGS, /* as options */
	HELP_CHANGES,  /* settings as operands */
};

struct help_entry {
	char letter;    /* 0 if it has no short form */
	char name[48];  /* "--for" */
	char value[48]; /* " TIME", "[=TIME]", "=TIME" or "" */
	char text[512];
};

#define HELP_MAX_ENTRIES COMMAND_MAX_OPTIONS

/* Lists the command's options in that group. Returns how many. */
size_t help_list(const struct command *command, enum help_group group,
		 struct help_entry entries[HELP_MAX_ENTRIES]);

void help_print(const struct command *command);
void help_print_overview(FILE *out);
