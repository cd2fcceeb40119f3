#include "cli/probes/probes.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/probe_options.h"
#include "cli/probes/own_spans.h"
#include "cli/target/local.h"
#include "collector/probes/abi.h"
#include "collector/probes/source.h"

_Static_assert(PROBES_MAX <= PROBE_SITES_MAX, "each option is a site");

static atomic_bool interrupted;

static void on_interrupt(UNUSED int number)
{
	interrupted = true;
}

/* Lists the processes that the selector matches now, except this one. */
static int choose(const void *context, struct buffer *pids, struct error *error)
{
	const struct selector *selector = context;
	struct process_list all;
	int err = process_list_all(&all);

	if (err)
		return error_set(error, err, "cannot list the processes: %s", strerror(-err));

	bool *chosen = calloc(all.count + 1, sizeof(*chosen));

	if (chosen)
		selector_choose(selector, &all, chosen);
	pids->size = 0;
	for (size_t i = 0; chosen && i < all.count; i++) {
		if (chosen[i] && all.items[i].pid != getpid())
			buffer_append(pids, &all.items[i].pid, sizeof(pid_t));
	}
	pids->failed |= !chosen;
	free(chosen);
	free(all.items);
	if (pids->failed)
		return error_set(error, -ENOMEM, "out of memory");
	if (!pids->size && selector->kind == SELECT_PID)
		return error_set(error, -ESRCH, "there is no process %d", selector->root.pid);
	return pids->size ? 0
			  : error_set(error, -ESRCH, "no process is running as %s", selector->text);
}

static int open_session(const struct selector *selector, const struct process *process,
			uint64_t origin_ns, struct source *source, struct target **out)
{
	struct settings settings;
	struct session_opts opts = {&settings,        process->name,
				    process->pid,     origin_ns,
				    .unlisted = true, .check_out = probe_options()->has_settings};
	char name[300];

	snprintf(name, sizeof(name), "%s%s", selector->kind == SELECT_PID ? "process " : "",
		 selector->text);
	catch_interruptions(on_interrupt);
	settings_init(&settings, target_local_say);
	settings.paused = false;
	*settings.record = '\0';
	return target_open_local(name, opts, source, out);
}

/* The session has two sources: the process's own collector, and the kernel. */
static int open_with_scheduler(const struct selector *selector, struct target **out)
{
	pid_t pid = selector->root.pid;
	struct buffer pids = {(uint8_t *)&pid, sizeof(pid), sizeof(pid)};
	const struct probe_source_opts opts = {
		.pids = &pids, .main_pid = pid, .interrupted = &interrupted};
	struct source *own, *kernel;
	struct process process = {0};
	struct error error;
	uint64_t origin_ns, attached_ns;

	if (selector->kind != SELECT_PID || selector->descendants)
		return complain_of_usage(
			NULL, "--scheduler needs a single pid, and cannot be used with --children");
	if (own_spans_open(pid, &origin_ns, &own))
		return STATUS_FAILED;
	if (probe_source_create(&opts, &attached_ns, &kernel, &error)) {
		own->destroy(own);
		return complain("%s", error.text);
	}
	process_read(pid, &process);

	/* The process's source holds the watermark back, so the second may come a little later. */
	const int status = open_session(selector, &process, origin_ns, own, out);

	if (status)
		kernel->destroy(kernel);
	else
		collector_add_source(session_collector(target_local_session(*out)), kernel);
	return status;
}

int target_open_probed(const struct selector *selector, struct target **out)
{
	if (probe_options()->scheduler)
		return open_with_scheduler(selector, out);

	struct buffer pids = {0};
	struct probe_source_opts opts = {probe_options()->specs,
					 probe_options()->count,
					 &pids,
					 .list_again = selector->descendants ? choose : NULL,
					 .reveals = probe_options()->reveals ||
						    settings_reveal_is_set(),
					 .context = selector,
					 .interrupted = &interrupted};
	struct source *source = NULL;
	struct process process;
	struct error error;
	uint64_t origin_ns;
	int err = choose(selector, &pids, &error);

	if (!err && pids.bytes) {
		opts.main_pid = selector->kind == SELECT_PID ? selector->root.pid
							     : *BUFFER_ITEMS(&pids, pid_t);
		process_read(opts.main_pid, &process);
		err = probe_source_create(&opts, &origin_ns, &source, &error);
	}
	buffer_finish(&pids);
	if (source)
		return open_session(selector, &process, origin_ns, source, out);
	return err == -EBADMSG ? complain_of_usage(NULL, "%s", error.text)
			       : complain("%s", error.text);
}
