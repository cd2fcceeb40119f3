#include "cli/on_trigger/watcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/bell.h"
#include "base/clock.h"
#include "base/thread.h"
#include "cli/command.h"
#include "cli/on_trigger/folder.h"
#include "cli/run/launch.h"
#include "cli/target/selector.h"
#include "cli/target/target.h"
#include "live/socket/client.h"

#define SCAN_NS (250 * NS_PER_MS)
#define REAP_NS (10 * NS_PER_MS)
#define ASK_NS NS_PER_S          /* `evtap set` may change a process's folder */
#define YOUNG_NS (10 * NS_PER_S) /* until then, a process with no socket is tried at every scan */
#define ASK_TIMEOUT_MS 1000
#define LINGER_NS (3 * NS_PER_S) /* a collector writes on after its process was killed */
#define FINISH_NS (10 * NS_PER_S)
#define FILE_CLOCK_LAG_NS (20 * NS_PER_MS) /* files' times and births are in ticks */

struct watched_process {
	struct process_id id;
	struct watched_folder folder;
	uint64_t ask_ns, ended_ns;
	bool said_refusal;
};

struct trigger_watcher {
	struct thread thread;
	struct bell stop;
	atomic_bool is_done;

	/* The thread's own. */
	struct runner *runner;
	struct seen_pictures seen;
	struct watched_folder own;
	struct buffer processes; /* of struct watched_process */
	size_t selector_count;
	struct selector selectors[];
};

static void close_folder(struct watched_folder *folder)
{
	if (folder->fd >= 0)
		close(folder->fd);
	folder->fd = -1;
}

static void scan(struct trigger_watcher *watcher, struct watched_folder *folder, bool last)
{
	watched_folder_scan(folder, last, &watcher->seen, watcher->runner);
}

/* Only an absolute path is taken, so the program cannot read it as an option. */
static void take_settings(struct trigger_watcher *watcher, struct watched_folder *folder,
			  const struct buffer *words)
{
	const bool shares_our_root = process_shares_our_root(folder->pid);
	struct identity identity;

	if (identity_read(folder->pid, &identity))
		return;
	for (size_t at = 0; at < words->size; at += strlen((char *)words->bytes + at) + 1) {
		const char *word = (char *)words->bytes + at;

		if (strncmp(word, "out=/", strlen("out=/")) != 0)
			continue;
		if (strcmp(word + strlen("out="), folder->path) != 0) {
			scan(watcher, folder, true);
			close_folder(folder);
		}
		snprintf(folder->path, sizeof(folder->path), "%s", word + strlen("out="));
		folder->identity = identity;
		folder->shares_our_root = shares_our_root;
	}
}

static void ask_for_folder(struct trigger_watcher *watcher, struct watched_process *watched,
			   const struct process *process)
{
	struct client *client = NULL;
	struct buffer words = {0};

	if (process->stopped || clock_now_ns() < watched->ask_ns)
		return;

	int err = client_create(process->pid, &client);

	err = err ? err : client_settings(client, &(struct buffer){0}, ASK_TIMEOUT_MS, &words);
	if (!err)
		take_settings(watcher, &watched->folder, &words);
	if ((err == -EACCES || err == -EPERM || err == -EPROTO) && !watched->said_refusal) {
		target_explain_pid(process->pid, err);
		watched->said_refusal = true;
	}
	if (err != -ENOENT || process->age_ns > YOUNG_NS)
		watched->ask_ns = clock_now_ns() + ASK_NS * (err == -ETIMEDOUT ? 10 : 1);
	buffer_finish(&words);
	client_destroy(client);
}

static void add_process(struct trigger_watcher *watcher, const struct process *process)
{
	/* An earlier process may have had the same pid, as is usual in a container. */
	const uint64_t born_ns =
		clock_read_ns(CLOCK_REALTIME) - process->age_ns - FILE_CLOCK_LAG_NS;
	struct watched_process watched = {
		process_id_of(process),
		{.fd = -1,
		 .pid = process->pid,
		 .since_unix_ns = max_u64(born_ns, watcher->own.since_unix_ns)}};

	buffer_append(&watcher->processes, &watched, sizeof(watched));
}

/* A process stays watched after its parent has exited, and so do its own descendants. */
static void find_processes(struct trigger_watcher *watcher, struct process_list *all)
{
	bool *known = calloc(2 * all->count + 1, sizeof(*known));

	if (!known)
		return;

	bool *chosen = known + all->count;

	for (size_t i = 0; i < BUFFER_COUNT(&watcher->processes, struct watched_process); i++) {
		const struct process_id id =
			BUFFER_ITEMS(&watcher->processes, struct watched_process)[i].id;
		const struct process *process = process_list_find(all, id.pid);

		if (process && process_is(process, id))
			known[process - all->items] = chosen[process - all->items] = true;
	}
	for (size_t i = 0; i < watcher->selector_count; i++)
		selector_choose(&watcher->selectors[i], all, chosen);
	for (size_t i = 0; i < all->count; i++) {
		if (chosen[i] && !known[i])
			add_process(watcher, &all->items[i]);
	}
	free(known);
}

/* Returns whether it is still to be watched. */
static bool follow(struct trigger_watcher *watcher, struct watched_process *watched,
		   const struct process_list *all, bool last)
{
	const struct process *process = process_list_find(all, watched->id.pid);

	if (process && process_is(process, watched->id))
		ask_for_folder(watcher, watched, process);
	else if (!watched->ended_ns)
		watched->ended_ns = clock_now_ns();
	last |= watched->ended_ns &&
		(!*watched->folder.path || clock_now_ns() > watched->ended_ns + LINGER_NS);
	scan(watcher, &watched->folder, last);
	if (last)
		close_folder(&watched->folder);
	return !last;
}

static void look(struct trigger_watcher *watcher, bool last)
{
	struct process_list all = {0};
	size_t kept = 0;

	if (process_list_all(&all))
		return;
	find_processes(watcher, &all);

	struct watched_process *processes =
		BUFFER_ITEMS(&watcher->processes, struct watched_process);

	for (size_t i = 0; i < BUFFER_COUNT(&watcher->processes, struct watched_process); i++) {
		if (follow(watcher, &processes[i], &all, last))
			processes[kept++] = processes[i];
	}
	watcher->processes.size = kept * sizeof(*processes);
	free(all.items);
	scan(watcher, &watcher->own, last);
	seen_pictures_age(&watcher->seen);
}

static bool may_find_more(const struct trigger_watcher *watcher)
{
	for (size_t i = 0; i < watcher->selector_count; i++) {
		if (watcher->selectors[i].kind != SELECT_PID)
			return true;
	}
	return watcher->processes.size;
}

static void watch(void *context)
{
	struct trigger_watcher *watcher = context;
	uint64_t look_ns = 0;
	bool is_busy;

	do {
		if (clock_now_ns() >= look_ns) {
			look(watcher, false);
			look_ns = clock_now_ns() + SCAN_NS;
		}
		is_busy = runner_step(watcher->runner);
		atomic_store_explicit(&watcher->is_done, !is_busy && !may_find_more(watcher),
				      memory_order_relaxed);
	} while (!bell_wait(&watcher->stop, is_busy ? clock_now_ns() + REAP_NS : look_ns));
	look(watcher, true);
	for (const uint64_t end_ns = clock_now_ns() + FINISH_NS;
	     runner_step(watcher->runner) && clock_now_ns() < end_ns;)
		bell_wait(&watcher->stop, clock_now_ns() + REAP_NS);
}

int trigger_watcher_check_program(const char *program)
{
	char path[PATH_MAX];

	return launch_find_program(program, path)
		       ? STATUS_DONE
		       : complain("cannot run '%s' for --on-trigger: no such program; give its "
				  "name or path, with no arguments",
				  program);
}

static int add_target(struct trigger_watcher *watcher, const char *text, bool children)
{
	if (selector_kind_of(text) == SELECT_NOTHING)
		return complain("%s has no triggers: give a pid, name:PROG or unit:NAME", text);

	struct selector *selector = &watcher->selectors[watcher->selector_count++];
	struct client *client = NULL;
	const int status = selector_init(selector, text, children);

	/* As in other commands, a pid that is not traced stands for its descendants. */
	if (!status && selector->kind == SELECT_PID &&
	    client_create(selector->root.pid, &client) == -ENOENT)
		selector->descendants = true;
	client_destroy(client);
	return status;
}

int trigger_watcher_create(const struct trigger_watcher_opts *opts, struct trigger_watcher **out)
{
	struct trigger_watcher *watcher =
		calloc(1, sizeof(*watcher) + opts->target_count * sizeof(*watcher->selectors));

	if (!watcher)
		return complain("out of memory");
	watcher->own = (struct watched_folder){
		.fd = -1,
		.shares_our_root = true,
		.since_unix_ns =
			(opts->since_unix_ns ?: clock_read_ns(CLOCK_REALTIME)) - FILE_CLOCK_LAG_NS};
	snprintf(watcher->own.path, sizeof(watcher->own.path), "%s", opts->own_folder ?: "");
	watcher->runner = runner_create(opts->program);

	int status = watcher->runner ? trigger_watcher_check_program(opts->program)
				     : complain("out of memory");

	for (size_t i = 0; !status && i < opts->target_count; i++)
		status = add_target(watcher, opts->targets[i], opts->children);
	if (!status)
		look(watcher, false);

	const int err =
		status ? 0 : thread_start(&watcher->thread, "evtap-triggers", watch, watcher);

	if (err)
		status = complain("cannot start a thread: %s", strerror(-err));
	if (status)
		trigger_watcher_destroy(watcher);
	else
		*out = watcher;
	return status;
}

bool trigger_watcher_is_done(struct trigger_watcher *watcher)
{
	return atomic_load_explicit(&watcher->is_done, memory_order_relaxed);
}

void trigger_watcher_destroy(struct trigger_watcher *watcher)
{
	if (!watcher)
		return;
	bell_ring(&watcher->stop);
	thread_join(&watcher->thread);
	runner_destroy(watcher->runner);
	close_folder(&watcher->own);
	buffer_finish(&watcher->processes);
	seen_pictures_finish(&watcher->seen);
	free(watcher);
}
