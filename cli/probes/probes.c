#include "cli/probes/probes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/probe_options.h"
#include "cli/probes/source.h"
#include "cli/target/local.h"

static atomic_bool interrupted;

static void on_interrupt(UNUSED int number)
{
	interrupted = true;
}

/* Appends the pids that the selector means just now, but for our own. */
static int choose(const struct selector *selector, struct buffer *pids)
{
	struct process_list all;
	int err = process_list_all(&all);

	if (err)
		return complain_of_listing(err);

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
		return complain("out of memory");
	if (!pids->size && selector->kind == SELECT_PID)
		return kernel_explain(selector->root.pid, -ESRCH);
	return pids->size ? STATUS_DONE : complain("no process is running as %s", selector->text);
}

static int find_places(struct places *places, const struct buffer *pids)
{
	const struct probe_options *options = probe_options();
	int status = STATUS_DONE;

	for (size_t i = 0; i < BUFFER_COUNT(pids, pid_t); i++) {
		pid_t pid = BUFFER_ITEMS(pids, pid_t)[i];
		int err = images_add_mapped(&places->images, pid);

		if (err && (err != -ESRCH || pid == places->pid))
			return kernel_explain(pid, err);
	}
	for (size_t i = 0; !status && i < options->count; i++)
		status = options->values[i].option == PROBE_OPTION_USDT
				 ? places_add_usdt(places, options->values[i].text)
				 : places_add_function(places, options->values[i].text);
	return status ? status : places_seal(places);
}

static int attach(struct probe_source *self, const struct selector *selector, struct buffer *pids)
{
	pid_t pid = self->places.pid;
	int err = family_create(self->kernel, &self->places, &self->family);

	/* A child that is born meanwhile is either reported by the kernel, or in the next list. */
	for (int round = 0; !err && selector->descendants && round < 2; round++) {
		if (round && choose(selector, pids))
			return STATUS_FAILED;
		for (size_t i = 0; i < BUFFER_COUNT(pids, pid_t); i++)
			family_expect_children(self->family, BUFFER_ITEMS(pids, pid_t)[i]);
	}
	for (size_t i = 0; !err && i < BUFFER_COUNT(pids, pid_t); i++) {
		pid = BUFFER_ITEMS(pids, pid_t)[i];
		err = family_add(self->family, pid);
		err = err == -ESRCH ? 0 : err;
	}
	err = err ? err : family_start(self->family);
	return err ? kernel_explain(pid, err) : STATUS_DONE;
}

/* Each process takes a few descriptors. */
static void allow_many_descriptors(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static int set_up(struct probe_source *self, const struct selector *selector, uint64_t *origin_ns)
{
	struct process process = {0};
	struct buffer pids = {0};
	int status = choose(selector, &pids);

	allow_many_descriptors();
	if (!status && pids.bytes) {
		self->places.pid = selector->kind == SELECT_PID ? selector->root.pid
								: *BUFFER_ITEMS(&pids, pid_t);
		process_read(self->places.pid, &process);
		status = find_places(&self->places, &pids);
	}
	status = status ? status : kernel_load(selector->descendants, &self->kernel);
	*origin_ns = clock_now_ns();
	status = status ? status : attach(self, selector, &pids);
	buffer_finish(&pids);
	/* A server may write its state over its arguments. */
	snprintf(self->program, sizeof(self->program), "%s",
		 strchr(process.name, ' ') ? process.comm : process.name);
	snprintf(self->name, sizeof(self->name), "%s%s",
		 selector->kind == SELECT_PID ? "process " : "", selector->text);
	return status;
}

int target_open_probed(const struct selector *selector, struct target **out)
{
	struct probe_source *self = probe_source_create();
	uint64_t origin_ns;

	if (!self)
		return complain("out of memory");

	int status = set_up(self, selector, &origin_ns);

	if (status) {
		self->source.destroy(&self->source);
		return status;
	}
	self->interrupted = &interrupted;
	catch_interruptions(on_interrupt);
	settings_init(&self->settings, target_local_say);
	self->settings.paused = false;
	*self->settings.record = '\0';

	const struct settings *settings = &self->settings;
	const struct local_opts local = {
		self->name,
		{settings, self->program, self->places.pid, origin_ns, .unlisted = true,
		 .check_out = probe_options()->has_settings},
	};

	return target_open_local(&local, &self->source, out);
}
