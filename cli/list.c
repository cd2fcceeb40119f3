#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/parse.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/probes/probes.h"
#include "cli/processes.h"

enum {
	OPTION_PROBES,
};

static void print_processes(const struct process_list *list)
{
	size_t user_width = strlen("USER"), name_width = strlen("PROGRAM");

	for (size_t i = 0; i < list->count; i++) {
		user_width = MAX(user_width, text_width(list->items[i].user));
		name_width = MAX(name_width, text_width(list->items[i].name));
	}
	printf("%7s  %-*s  %-7s  %6s  %-*s  COMMAND\n", "PID", (int)user_width, "USER", "STATE",
	       "AGE", (int)name_width, "PROGRAM");
	for (size_t i = 0; i < list->count; i++) {
		const struct process *process = &list->items[i];

		printf("%7d  ", process->pid);
		text_write_padded(stdout, process->user, user_width, TEXT_LEFT);
		printf("  %-7s  %6s  ", process_state_name(process),
		       units_duration(process->age_ns).text);
		text_write_padded(stdout, process->name, name_width, TEXT_LEFT);
		fputs("  ", stdout);
		text_write(stdout, process->command, TEXT_TERMINAL);
		putchar('\n');
	}
}

static int list_run(const struct invocation *invocation)
{
	const char *probed = invocation->options[OPTION_PROBES];
	struct process_list list;
	uint64_t pid;

	if (probed && (parse_count(probed, &pid) || !pid || pid > INT_MAX))
		return invocation_refuse(invocation, OPTION_PROBES, "a pid");
	if (probed)
		return probes_list((pid_t)pid);

	int err = process_list_traced(&list);
	if (err)
		return complain_of_listing(err);
	if (list.count)
		print_processes(&list);
	else
		complain_of_listing(0);
	free(list.items);
	return STATUS_DONE;
}

const struct command list_command = {
	.name = "list",
	.summary = "list the processes that are being traced",
	.synopsis = "[--probes PID]",
	.details = "Lists your own traced processes. Root sees those of all users. A process "
		   "appears after its first event, such as its first request.\n",
	.examples = "  evtap list\n"
		    "  evtap list --probes 4242 | grep usdt\n",
	.options[OPTION_PROBES] = {"probes",
				   "list the probes and functions of this process that --usdt and "
				   "--uprobe can time; it need not be traced",
				   "PID"},
	.run = list_run,
};
