/* Each subcommand is a constant table, which drives its option parsing and its manual. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/macros.h"

enum exit_status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_PARTIAL = 3, /* the input was cut or damaged */
	STATUS_OVER = 4,    /* diff passed its threshold, or check found faults */
};

#define COMMAND_MAX_OPTIONS 56

struct command_option {
	const char *name;
	const char *help;
	const char *value; /* what the help calls its value; NULL if it takes none */
	char letter;       /* 0 if it has no short form */
};

struct option_value {
	int option;
	const char *text;
};

struct invocation {
	const struct command *command;
	/* By the option's place in the command: NULL if absent, "" for one that takes no value. */
	const char *options[COMMAND_MAX_OPTIONS];
	char **operands; /* ends with NULL */
	int operand_count;
	struct option_value *values; /* every one given, for an option that may repeat */
	size_t value_count;
};

struct command {
	const char *name, *summary;
	const char *synopsis; /* what follows the name */
	const char *details;  /* paragraphs, with an empty line between; the printer wraps them */
	const char *examples; /* a command to a line, after two spaces */
	struct command_option options[COMMAND_MAX_OPTIONS];
	const char *required_operand; /* what the first operand is called, if there must be one */
	int max_operands;
	/* Its operands are a command line, and it takes the settings, which it finds in environ. */
	bool starts_program;
	bool changes_settings; /* its operands may be NAME=VALUE */
	bool reveals;          /* it takes --reveal */
	bool names_code;       /* it takes --symbols */
	bool probes;           /* it also takes what probe_options.h describes */
	int (*run)(const struct invocation *invocation); /* returns the exit status */
};

/* The table of subcommands, in the order of the help. NAME_command is defined in NAME.c. */
#define FOR_EACH_COMMAND(X)                                                                        \
	X(run)                                                                                     \
	X(top)                                                                                     \
	X(list)                                                                                    \
	X(totals)                                                                                  \
	X(profile)                                                                                 \
	X(threads)                                                                                 \
	X(report)                                                                                  \
	X(snapshot)                                                                                \
	X(record)                                                                                  \
	X(diff)                                                                                    \
	X(dump)                                                                                    \
	X(check)                                                                                   \
	X(metrics)                                                                                 \
	X(export)                                                                                  \
	X(notify)                                                                                  \
	X(set)

#define DECLARE_COMMAND(name) extern const struct command name##_command;
FOR_EACH_COMMAND(DECLARE_COMMAND)

extern const struct command *const command_table[]; /* ends with NULL */

/* Parses the arguments, of which the first is the command's name. Returns the exit status. */
int command_run(const struct command *command, int argc, char **argv);

extern const struct command_option reveal_option;

size_t command_count_options(const struct command *command);

/* Whether it takes this probe option. Its own option of the same name wins. */
bool command_shares_option(const struct command *command, const char *name);

/* Whether it takes what prefix_options.h describes. */
bool command_reads_events(const struct command *command);

struct setting;
bool command_takes_setting(const struct command *command, const struct setting *setting);

/* Says what an option's value should have been. Returns STATUS_USAGE. */
int invocation_refuse(const struct invocation *invocation, int option, const char *expected, ...)
	PRINTF_LIKE(3, 4);

/* Reads an option as a time, or leaves `ns` alone if it is absent. Returns an exit status. */
int invocation_duration(const struct invocation *invocation, int option, uint64_t *ns);

/* The first signal calls the handler, for a clean exit. A second one kills the command. */
void catch_interruptions(void (*handler)(int number));

/* One line on stderr, after "evtap: ", made safe for a terminal. Returns STATUS_FAILED. */
int complain(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same, then where to find help. `command` may be NULL. Returns STATUS_USAGE. */
int complain_of_usage(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);

/* Shows the command's first example. Returns STATUS_USAGE. */
int complain_of_missing_operand(const struct command *command, const char *operand);

/* Flushes stdout. Complains once of a failed write, or else of `err`. Returns an exit status. */
int finish_output(int err);
