#include "cli/command.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/parse.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/prefix_options.h"
#include "cli/probe_options.h"
#include "cli/suggest.h"
#include "cli/symbols_option.h"
#include "collector/symbols/late_names.h"
#include "eventlog/arguments.h"

#define MAX_SETTINGS 32

/* What getopt_long() returns for a long option: one of these, plus its place in its table. */
enum {
	CODE_REVEAL = 256,
	CODE_SYMBOLS,
	CODE_PREFIX,
	CODE_OPTION = CODE_PREFIX + PREFIX_OPTIONS,
	CODE_PROBE = CODE_OPTION + COMMAND_MAX_OPTIONS,
	CODE_SETTING = CODE_PROBE + PROBE_OPTIONS,
};

struct getopt_tables {
	char letters[2 * COMMAND_MAX_OPTIONS + sizeof("+:h")];
	struct option
		words[COMMAND_MAX_OPTIONS + PREFIX_OPTIONS + PROBE_OPTIONS + MAX_SETTINGS + 4];
};

#define COMMAND_ADDRESS(name) &name##_command,
const struct command *const command_table[] = {FOR_EACH_COMMAND(COMMAND_ADDRESS) NULL};

const struct command_option reveal_option = {
	"reveal", "show the program's arguments, which may contain secrets; by default only its "
		  "name and RTS flags are shown"};

static void say(const char *format, va_list arguments)
{
	char line[2 * PATH_MAX];

	vsnprintf(line, sizeof(line), format, arguments);
	fputs("evtap: ", stderr);
	text_write(stderr, line, TEXT_TERMINAL);
	fputc('\n', stderr);
}

int complain(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	return STATUS_FAILED;
}

int complain_of_usage(const struct command *command, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	fprintf(stderr, "Try 'evtap %s%s--help'.\n", command ? command->name : "",
		command ? " " : "");
	return STATUS_USAGE;
}

int complain_of_missing_operand(const struct command *command, const char *operand)
{
	const char *example = command->examples + strspn(command->examples, " ");

	return complain_of_usage(command, "%s needs a %s, as in: %.*s", command->name, operand,
				 (int)strcspn(example, "\n"), example);
}

int finish_output(int err)
{
	/* If only an earlier write failed, errno has its cause. */
	if (fflush(stdout) || ferror(stdout)) {
		err = -errno;
		clearerr(stdout);
		return complain("cannot write to stdout: %s", strerror(-err));
	}
	return err ? complain("cannot make the report: %s", strerror(-err)) : STATUS_DONE;
}

size_t command_count_options(const struct command *command)
{
	size_t count = 0;

	while (count < COMMAND_MAX_OPTIONS && command->options[count].name)
		count++;
	return count;
}

bool command_shares_option(const struct command *command, const char *name)
{
	for (size_t i = 0; i < command_count_options(command); i++) {
		if (!strcmp(command->options[i].name, name))
			return false;
	}
	return command->probes;
}

bool command_reads_events(const struct command *command)
{
	return !command->starts_program && !command->changes_settings && command != &list_command;
}

bool command_takes_setting(const struct command *command, const struct setting *setting)
{
	return command->starts_program ||
	       (probes_take_setting(setting) && command_shares_option(command, setting->name));
}

void catch_interruptions(void (*handler)(int number))
{
	static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
	const struct sigaction once = {.sa_handler = handler,
				       .sa_flags = SA_RESETHAND | SA_RESTART};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		struct sigaction before;

		if (!sigaction(numbers[i], NULL, &before) && before.sa_handler != SIG_IGN)
			sigaction(numbers[i], &once, NULL);
	}
}

static void fill_getopt_tables(const struct command *command, struct getopt_tables *tables)
{
	/* With "+", options end at the first operand: what follows is the program's. */
	char *letter = stpcpy(tables->letters, command->starts_program ? "+:h" : ":h");
	struct option *word = tables->words;

	*word++ = (struct option){"help", no_argument, NULL, 'h'};
	if (command->reveals)
		*word++ = (struct option){reveal_option.name, no_argument, NULL, CODE_REVEAL};
	if (command->names_code)
		*word++ =
			(struct option){symbols_option.name, required_argument, NULL, CODE_SYMBOLS};
	for (size_t i = 0; i < command_count_options(command); i++) {
		const struct command_option *option = &command->options[i];

		*word++ = (struct option){option->name, !!option->value, NULL, CODE_OPTION + i};
		if (option->letter)
			*letter++ = option->letter;
		if (option->letter && option->value)
			*letter++ = ':';
	}
	for (size_t i = 0; command_reads_events(command) && i < PREFIX_OPTIONS; i++)
		*word++ = (struct option){prefix_option_table[i].name, required_argument, NULL,
					  CODE_PREFIX + i};
	for (size_t i = 0; i < PROBE_OPTIONS; i++) {
		const struct command_option *option = &probe_option_table[i];

		if (command_shares_option(command, option->name))
			*word++ = (struct option){option->name, !!option->value, NULL,
						  CODE_PROBE + i};
	}
	for (size_t i = 0; i < MIN(setting_count, MAX_SETTINGS); i++) {
		const struct setting *setting = &setting_table[i];
		int value = setting->bare_text ? optional_argument : required_argument;

		if (command_takes_setting(command, setting))
			*word++ = (struct option){setting->name, value, NULL, CODE_SETTING + i};
	}
}

static int take_setting(const struct command *command, const struct setting *setting,
			const char *text)
{
	struct settings trial = {0};
	char why[SETTING_WHY_SIZE];

	text = text ? text : setting->bare_text;
	if (setting->set(&trial, text)) {
		setting_explain(setting, text, why);
		return complain_of_usage(command, "--%s '%s': %s", setting->name, text, why);
	}
	if (command->probes)
		probe_options_note_setting(setting);
	return setenv(setting->variable, text, 1) ? complain("out of memory") : STATUS_DONE;
}

static int complain_of_long_option(const struct command *command, const struct option *known,
				   const char *word)
{
	const char *name = word + strspn(word, "-");
	struct suggestion suggestion = {name, strcspn(name, "=")};

	for (; known->name; known++)
		suggestion_consider(&suggestion, known->name);
	if (!suggestion.best)
		return complain_of_usage(command, "unknown option '%s'", word);
	return complain_of_usage(command, "unknown option '%s'; did you mean '--%s'?", word,
				 suggestion.best);
}

/* Two mistakes after which getopt_long() would take the wrong word as CMD or as the value. */
static int check_setting_value(const struct command *command, const struct setting *setting,
			       const char *word, const char *next)
{
	struct settings trial = {0};

	if (!strcmp(word, "--"))
		return complain_of_usage(command, "--%s needs a value", setting->name);
	if (!optarg && next && !setting->set(&trial, next))
		return complain_of_usage(command, "--%s takes its value after '=': write --%s=%s",
					 setting->name, setting->name, next);
	return STATUS_DONE;
}

/* `word` is the argument that getopt_long() has last passed. */
static int take_option(struct invocation *invocation, int code, const char *word)
{
	const struct command *command = invocation->command;

	if (code == ':')
		return complain_of_usage(command, "%s needs a value", word);
	if (code == '?' && optopt >= CODE_REVEAL)
		return complain_of_usage(command, "%.*s takes no value", (int)strcspn(word, "="),
					 word);
	if (code == '?')
		return complain_of_usage(command, "unknown option '-%c'", optopt);
	if (code == CODE_REVEAL) {
		arguments_reveal();
		probe_options_reveal();
	}
	if (code == CODE_SYMBOLS)
		return symbols_option_take(optarg);
	if (code >= CODE_PREFIX && code < CODE_OPTION)
		prefix_options_take(code - CODE_PREFIX, optarg);
	if (code >= CODE_SETTING)
		return take_setting(command, &setting_table[code - CODE_SETTING], optarg);
	if (code >= CODE_PROBE)
		return probe_options_take(command, code - CODE_PROBE, optarg);
	for (int i = 0; i < COMMAND_MAX_OPTIONS; i++) {
		if (code != CODE_OPTION + i && code != command->options[i].letter)
			continue;
		invocation->options[i] = optarg ? optarg : "";
		if (optarg)
			invocation->values[invocation->value_count++] =
				(struct option_value){i, optarg};
	}
	return STATUS_DONE;
}

static int parse_and_run(struct invocation *invocation, int argc, char **argv)
{
	const struct command *command = invocation->command;
	struct getopt_tables tables = {0};
	int code;

	fill_getopt_tables(command, &tables);
	while ((code = getopt_long(argc, argv, tables.letters, tables.words, NULL)) != -1) {
		if (code == 'h') {
			help_print(command);
			return STATUS_DONE;
		}

		if (code == '?' && !optopt)
			return complain_of_long_option(command, tables.words, argv[optind - 1]);

		int status =
			code >= CODE_SETTING && command->starts_program
				? check_setting_value(command, &setting_table[code - CODE_SETTING],
						      argv[optind - 1], argv[optind])
				: STATUS_DONE;

		status = status ?: take_option(invocation, code, argv[optind - 1]);
		if (status)
			return status;
	}

	invocation->operands = argv + optind;
	invocation->operand_count = argc - optind;
	if (command->required_operand && !invocation->operand_count)
		return complain_of_missing_operand(command, command->required_operand);
	if (invocation->operand_count > command->max_operands)
		return complain_of_usage(command, "unexpected argument '%s'",
					 invocation->operands[command->max_operands]);

	if (command->reveals && settings_reveal_is_set())
		arguments_reveal();
	if (command_reads_events(command))
		prefix_options_apply();

	int status = probe_options_check(invocation);

	if (command->names_code)
		late_names_enable();
	status = status ?: command->run(invocation);
	return symbols_option_check() ?: status;
}

int command_run(const struct command *command, int argc, char **argv)
{
	struct invocation invocation = {command,
					.values = calloc(argc, sizeof(*invocation.values))};
	int status = invocation.values ? parse_and_run(&invocation, argc, argv)
				       : complain("out of memory");

	free(invocation.values);
	return status;
}

int invocation_refuse(const struct invocation *invocation, int option, const char *expected, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, expected);
	vsnprintf(text, sizeof(text), expected, arguments);
	va_end(arguments);
	return complain_of_usage(invocation->command, "--%s '%s': expected %s",
				 invocation->command->options[option].name,
				 invocation->options[option], text);
}

int invocation_duration(const struct invocation *invocation, int option, uint64_t *ns)
{
	const char *text = invocation->options[option];

	if (text && (parse_duration(text, ns) || !*ns || *ns > INT64_MAX / 2))
		return invocation_refuse(invocation, option, "a time above 0, such as 5s or 250ms");
	return STATUS_DONE;
}
