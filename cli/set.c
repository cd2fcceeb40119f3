#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/target/target.h"
#include "live/settings.h"
#include "live/socket/client.h"

/* Parses it here first, as a relative path starts from our folder. Each word ends in NUL. */
static int add_change(const struct invocation *invocation, const char *word, struct buffer *words)
{
	struct settings trial = {0};
	const struct setting *setting;
	char why[SETTING_WHY_SIZE];

	if (!strcmp(word, "pause") || !strcmp(word, "resume"))
		word = *word == 'p' ? "tracing=off" : "tracing=on";
	if (settings_change(&trial, word, &setting, why))
		return complain_of_usage(invocation->command, "%s", why);
	setting_append(setting, &trial, words);
	if (words->size > REQUEST_TEXT_MAX)
		return complain_of_usage(invocation->command, "these settings are too long");
	return words->failed ? complain("out of memory") : STATUS_DONE;
}

static int change(struct target *target, const struct buffer *words)
{
	struct buffer answer = {0};

	if (!target->kind->live)
		return complain("%s is a saved log, and only a running process has settings",
				target->name);
	if (!target->client)
		return complain("%s does not match exactly one process; give a pid", target->name);

	int err = client_settings(target->client, words, TARGET_TIMEOUT_MS, &answer);
	int status = STATUS_DONE;

	if (err == -ENOTSUP)
		status = complain("%s is only watched from outside, so it has no settings; restart "
				  "it with 'evtap run' or LD_PRELOAD=libevtap.so",
				  target->name);
	else if (err == -EINVAL && answer.size)
		status = complain("%s", (char *)answer.bytes);
	else if (err)
		status = target->kind->explain(target, err);
	for (size_t at = 0; !err && at < answer.size; at += strlen((char *)answer.bytes + at) + 1) {
		text_write(stdout, (char *)answer.bytes + at, TEXT_TERMINAL);
		putchar('\n');
	}
	buffer_finish(&answer);
	return status;
}

static int set_run(const struct invocation *invocation)
{
	struct target *target = NULL;
	struct buffer words = {0};
	int status = STATUS_DONE;

	for (int i = 1; i < invocation->operand_count && !status; i++)
		status = add_change(invocation, invocation->operands[i], &words);
	if (!status)
		status = target_open(invocation->operands[0], &target);
	if (!status)
		status = change(target, &words);
	target_destroy(target);
	buffer_finish(&words);
	return status;
}

const struct command set_command = {
	.name = "set",
	.summary = "change the settings of a running process, or pause its tracing",
	.synopsis = "TARGET [NAME=VALUE...] [pause | resume]",
	.details = "Applies the changes, then prints the current settings. If one change is "
		   "refused, none is applied. With no changes, it only prints the settings.\n\n"
		   "TARGET is a pid, name:PROG or unit:NAME, and must match exactly one traced "
		   "process.\n",
	.examples = "  evtap set name:service 'trigger=request>250ms,GC>50ms' flight=32MB\n"
		    "  evtap set 4242 pause\n",
	.required_operand = "TARGET",
	.max_operands = INT_MAX,
	.changes_settings = true,
	.run = set_run,
};
