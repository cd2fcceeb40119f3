#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/processes.h"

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

static int list_run(UNUSED const struct invocation *invocation)
{
	struct process_list list;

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
	.summary = "list the processes that can be watched",
	.synopsis = "",
	.details =
		"Lists your traced processes, or everyone's for root. A process appears once it\n"
		"has had something to trace.\n",
	.examples = "  evtap list\n",
	.run = list_run,
};
