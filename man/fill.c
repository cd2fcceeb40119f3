/* Copies a manual page from stdin to stdout, filling each @PART@ from the command's own tables. */
#include <string.h>

#include "cli/help.h"
#include "cli/probe_options.h"
#include "cli/target/target.h"

static void print_escaped(const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const char *escape = text[i] == '-'    ? "\\-"
				     : text[i] == '\\' ? "\\e"
				     : text[i] == '\'' ? "\\(aq"
						       : NULL;

		if (text[i] == '.' && (!i || text[i - 1] == '\n'))
			fputs("\\&", stdout);
		if (escape)
			fputs(escape, stdout);
		else if (text[i] == '\n' && i && text[i - 1] == '\n')
			puts(i + 1 < size ? ".PP" : ".");
		else
			putchar(text[i]);
	}
}

/* The format is roff, in which each % stands for the next of the plain texts. */
static void print_with(const char *format, const char *const *texts)
{
	for (; *format; format++) {
		if (*format == '%') {
			print_escaped(*texts, strlen(*texts));
			texts++;
		} else {
			putchar(*format);
		}
	}
}
#define PRINT(format, ...) print_with(format, (const char *const[]){__VA_ARGS__})

static void print_entries(const struct command *command, enum help_group group)
{
	struct help_entry entries[HELP_MAX_ENTRIES];
	size_t count = help_list(command, group, entries);

	for (const struct help_entry *at = entries; at < entries + count; at++) {
		puts(".TP");
		if (at->letter)
			printf("\\fB\\-%c\\fR, ", at->letter);
		PRINT("\\fB%\\fI%\\fR\n%\n", at->name, at->value, at->text);
	}
}

/* Prints only the names, for options that are described elsewhere. */
static void print_names(const struct command *command, enum help_group group, const char *heading)
{
	struct help_entry entries[HELP_MAX_ENTRIES];
	size_t count = help_list(command, group, entries);

	if (count)
		printf(".PP\n%s:\n", heading);
	for (size_t i = 0; i < count; i++)
		PRINT("\\fB%\\fR%\n", entries[i].name, i + 1 < count ? "," : ".");
}

static void print_command(const struct command *command)
{
	const char *details = command->details, *targets = strstr(details, TARGET_HELP);

	PRINT(".SS evtap %\n\\fBevtap %\\fR %\n.PP\n", command->name, command->name,
	      command->synopsis);
	print_escaped(details, targets ? (size_t)(targets - details) : strlen(details));
	if (targets)
		PRINT("%", targets + strlen(TARGET_HELP));
	print_entries(command, HELP_OWN);
	print_names(command, HELP_PROBES, "Options from \\fBPROBES\\fR");
	print_names(command, HELP_SETTINGS, "Settings from \\fBlibevtap\\fR(7)");
	print_names(command, HELP_CHANGES,
		    "NAME is one of these settings from \\fBlibevtap\\fR(7)");
	PRINT(".PP\nExamples:\n.PP\n.EX\n%.EE\n", command->examples);
}

static void print_setting(const struct setting *setting)
{
	PRINT(".TP\n\\fB%\\fR=\\fI%\\fR, \\fB\\-\\-%\\fR\n%.\n.br\n", setting->variable,
	      setting->value_name, setting->name, setting->help);
	PRINT("Takes %.\nThe default is \\(lq%\\(rq.\n", setting->expected, setting->default_text);
	if (setting->bare_text)
		PRINT("\\fB\\-\\-%\\fR alone means \\(lq%\\(rq.\n", setting->name,
		      setting->bare_text);
	if (!setting->show)
		puts("It cannot be changed while the process runs.");
}

static bool print_part(const char *name)
{
	if (!strcmp(name, "VERSION")) {
		fputs(EVTAP_VERSION, stdout);
	} else if (!strcmp(name, "SUMMARIES")) {
		for (const struct command *const *at = command_table; *at; at++)
			PRINT(".TP 11\n.B %\n%\n", (*at)->name, (*at)->summary);
	} else if (!strcmp(name, "COMMANDS")) {
		for (const struct command *const *at = command_table; *at; at++)
			print_command(*at);
	} else if (!strcmp(name, "TARGETS")) {
		PRINT("%", TARGET_HELP);
	} else if (!strcmp(name, "TIME")) {
		puts(HELP_TIME);
	} else if (!strcmp(name, "PROBES")) {
		print_entries(&(struct command){.probes = true}, HELP_PROBES);
	} else if (!strcmp(name, "EXAMPLES")) {
		PRINT(".EX\n%.EE\n", HELP_EXAMPLES);
	} else if (!strcmp(name, "SETTINGS")) {
		for (size_t i = 0; i < setting_count; i++)
			print_setting(&setting_table[i]);
	} else {
		return false;
	}
	return true;
}

int main(void)
{
	char name[32];

	for (int byte; (byte = getchar()) != EOF;) {
		if (byte != '@')
			putchar(byte);
		/* A part that is whole lines prints its own last newline. */
		else if (scanf("%31[A-Z]@%*1[\n]", name) != 1 || !print_part(name))
			return complain("the page has an @ that starts no known part");
	}
	return finish_output(0);
}
