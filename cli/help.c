#include "cli/help.h"

#include <ctype.h>
#include <string.h>

#include "cli/prefix_options.h"
#include "cli/probe_options.h"
#include "cli/symbols_option.h"

#define SCREEN_WIDTH 80
#define OPTION_INDENT 24
#define SUMMARY_INDENT 13
#define EXAMPLE_INDENT 6

static struct help_entry option_entry(const struct command_option *option)
{
	struct help_entry entry = {option->letter};

	snprintf(entry.name, sizeof(entry.name), "--%s", option->name);
	if (option->value)
		snprintf(entry.value, sizeof(entry.value), " %s", option->value);
	snprintf(entry.text, sizeof(entry.text), "%s", option->help);
	return entry;
}

static struct help_entry setting_entry(const struct setting *setting, bool operand)
{
	struct help_entry entry = {0};
	bool optional = !operand && setting->bare_text;

	snprintf(entry.name, sizeof(entry.name), "%s%s", operand ? "" : "--", setting->name);
	snprintf(entry.value, sizeof(entry.value),
		 optional  ? "[=%s]"
		 : operand ? "=%s"
			   : " %s",
		 setting->value_name);

	const char *quote = strpbrk(setting->default_text, " .*") ? "'" : "";
	char bare[64] = "";

	if (optional)
		snprintf(bare, sizeof(bare), "; %s alone means %s", entry.name, setting->bare_text);
	snprintf(entry.text, sizeof(entry.text), "%s (default: %s%s%s%s)", setting->help, quote,
		 setting->default_text, quote, bare);
	return entry;
}

size_t help_list(const struct command *command, enum help_group group,
		 struct help_entry entries[HELP_MAX_ENTRIES])
{
	size_t count = 0;

	for (size_t i = 0; group == HELP_OWN && i < command_count_options(command); i++)
		entries[count++] = option_entry(&command->options[i]);
	if (group == HELP_OWN && command->reveals)
		entries[count++] = option_entry(&reveal_option);
	if (group == HELP_OWN && command->names_code)
		entries[count++] = option_entry(&symbols_option);
	for (size_t i = 0; group == HELP_OWN && command_reads_events(command) && i < PREFIX_OPTIONS;
	     i++)
		entries[count++] = option_entry(&prefix_option_table[i]);
	for (size_t i = 0; group == HELP_PROBES && i < PROBE_OPTIONS; i++) {
		if (command_shares_option(command, probe_option_table[i].name))
			entries[count++] = option_entry(&probe_option_table[i]);
	}
	for (size_t i = 0; i < setting_count && count < HELP_MAX_ENTRIES; i++) {
		const struct setting *setting = &setting_table[i];

		if ((group == HELP_SETTINGS && command_takes_setting(command, setting)) ||
		    (group == HELP_CHANGES && command->changes_settings && setting->show))
			entries[count++] = setting_entry(setting, group == HELP_CHANGES);
	}
	return count;
}

/* Starts at `column`. A single newline is a space, and an empty line ends a paragraph. */
static void print_wrapped(FILE *out, const char *text, int column, int indent)
{
	for (const char *gap = ""; *text; text += strspn(text, " \n")) {
		int length = (int)strcspn(text, " \n");

		if (*gap && column + 1 + length > SCREEN_WIDTH)
			column = fprintf(out, "\n%*s%.*s", indent, "", length, text) - 1;
		else
			column += fprintf(out, "%s%.*s", gap, length, text);
		text += length;
		gap = " ";
		if (!strncmp(text, "\n\n", 2)) {
			column = fprintf(out, "\n\n%*s", indent, "") - 2;
			gap = "";
		}
	}
	fputc('\n', out);
}

/* The last space outside quotes that is within `width` bytes, or NULL. */
static const char *find_shell_break(const char *line, int width)
{
	const char *found = NULL;
	char quote = 0;

	for (const char *at = line + 1; at <= line + width; at++) {
		if (quote)
			quote = *at == quote ? 0 : quote;
		else if (*at == '\'' || *at == '"')
			quote = *at;
		else if (*at == ' ')
			found = at;
	}
	return found;
}

/* A long example is broken with a backslash, so that it can be pasted into a shell. */
static void print_examples(FILE *out, const char *heading, const char *text)
{
	fprintf(out, "\n%s:\n", heading);
	for (int indent = 0; *text;) {
		int length = (int)strcspn(text, "\n"), room = SCREEN_WIDTH - indent;
		const char *cut = length > room ? find_shell_break(text, room - 2) : NULL;

		length = cut ? (int)(cut - text) : length;
		fprintf(out, "%*s%.*s%s\n", indent, "", length, text, cut ? " \\" : "");
		text += length + !!text[length];
		indent = cut ? EXAMPLE_INDENT : 0;
	}
}

static void print_entry(const struct help_entry *entry)
{
	int column = entry->letter ? printf("  -%c, ", entry->letter) : printf("%6s", "");

	column += printf("%s%s", entry->name, entry->value);
	if (column + 2 > OPTION_INDENT) {
		putchar('\n');
		column = 0;
	}
	printf("%*s", OPTION_INDENT - column, "");
	print_wrapped(stdout, entry->text, OPTION_INDENT, OPTION_INDENT);
}

static void print_group(const struct command *command, enum help_group group, const char *heading)
{
	struct help_entry entries[HELP_MAX_ENTRIES];
	size_t count = help_list(command, group, entries);

	if (count && heading)
		printf("\n%s:\n", heading);
	for (size_t i = 0; i < count; i++)
		print_entry(&entries[i]);
}

static bool takes_a_time(const struct command *command)
{
	struct help_entry entries[HELP_MAX_ENTRIES];

	for (enum help_group group = HELP_OWN; group <= HELP_CHANGES; group++) {
		for (size_t i = help_list(command, group, entries); i--;) {
			if (strstr(entries[i].value, "TIME"))
				return true;
		}
	}
	return false;
}

void help_print(const struct command *command)
{
	printf("%c%s.\n\n", toupper(*command->summary), command->summary + 1);

	int column = printf("Usage: evtap %s%s", command->name, *command->synopsis ? " " : "");

	print_wrapped(stdout, command->synopsis, column, column);
	putchar('\n');
	print_wrapped(stdout, command->details, 0, 0);
	puts("\nOptions:");
	print_group(command, HELP_OWN, NULL);
	print_entry(&(struct help_entry){'h', "--help", "", "show this help"});
	print_group(command, HELP_PROBES,
		    "Probes, which time a running process that is not traced (they need root)");
	print_group(command, HELP_SETTINGS,
		    command->starts_program
			    ? "Settings (each is also a variable, such as EVTAP_OUT for --out)"
			    : "Settings, only for use with probes");
	print_group(command, HELP_CHANGES, "Settings");
	if (takes_a_time(command))
		puts("\n" HELP_TIME);
	print_examples(stdout, "Examples", command->examples);
}

/* The heading of each group of commands, and the first command under it. */
static const struct {
	const struct command *first;
	const char *heading;
} command_groups[] = {
	{&run_command, "Trace a program and watch it"},
	{&totals_command, "Find out why it is slow"},
	{&report_command, "Save and share what happened"},
	{&diff_command, "Compare and inspect logs"},
	{&metrics_command, "Monitor a service in production"},
};

void help_print_overview(FILE *out)
{
	fputs("evtap shows where a running program's time goes. The program needs no changes.\n\n"
	      "Usage: evtap COMMAND [ARGUMENTS]\n"
	      "       evtap --help | --version\n",
	      out);
	print_examples(out, "Start here", HELP_EXAMPLES);
	for (const struct command *const *at = command_table; *at; at++) {
		for (size_t i = 0; i < ARRAY_SIZE(command_groups); i++) {
			if (command_groups[i].first == *at)
				fprintf(out, "\n%s:\n", command_groups[i].heading);
		}
		fprintf(out, "  %-*s", SUMMARY_INDENT - 2, (*at)->name);
		print_wrapped(out, (*at)->summary, SUMMARY_INDENT, SUMMARY_INDENT);
	}
	fputs("\n"
	      "Run 'evtap COMMAND --help' for the options and examples of a command.\n",
	      out);
}
