#include "cli/target/group.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "cli/probe_options.h"
#include "cli/probes/probes.h"
#include "cli/target/selector.h"
#include "collector/attach/attach.h"

/* A new process is tried at every refresh. An older one is tried only every RETRY_NS. */
#define YOUNG_NS (10 * NS_PER_S)
#define RETRY_NS (2 * NS_PER_S)

/* A process that has the library opens its log a moment before its socket. */
#define ATTACH_AGE_NS NS_PER_S

/* One TARGET of the command line. */
struct target_spec {
	struct selector selector;
	bool searches;          /* for new processes at each refresh */
	bool single;            /* it has one running member at a time */
	bool has_any;           /* it has matched a member, perhaps another spec's */
	bool takes_any;         /* nothing that it matches is traced, and samples suffice */
	struct process_id head; /* the oldest match of the last search, traced or not */
	unsigned run;
};

struct group {
	struct group_opts opts;
	struct buffer members; /* of struct group_member * */
	struct buffer refused; /* of struct process_id: those that could not be attached to */
	bool opening;          /* only then are errors reported */
	bool left_out;
	uint64_t retry_ns;
	size_t spec_count;
	struct target_spec specs[];
};

size_t group_count(const struct group *group)
{
	return BUFFER_COUNT(&group->members, struct group_member *);
}

struct group_member *group_at(const struct group *group, size_t index)
{
	return BUFFER_ITEMS(&group->members, struct group_member *)[index];
}

void group_remove(struct group *group, size_t index)
{
	struct group_member **members = BUFFER_ITEMS(&group->members, struct group_member *);

	target_destroy(members[index]->target);
	free(members[index]);
	group->members.size -= sizeof(struct group_member *);
	for (size_t i = index; i < group_count(group); i++)
		members[i] = members[i + 1];
}

void group_destroy(struct group *group)
{
	if (!group)
		return;
	while (group_count(group))
		group_remove(group, group_count(group) - 1);
	buffer_finish(&group->members);
	buffer_finish(&group->refused);
	free(group);
}

bool group_may_grow(const struct group *group)
{
	for (const struct target_spec *at = group->specs; at < group->specs + group->spec_count;
	     at++)
		if (at->searches && (at->selector.kind != SELECT_PID || at->head.pid))
			return true;
	return false;
}

bool group_left_any_out(const struct group *group)
{
	return group->left_out;
}

/* Takes the target, even on failure. */
static bool add_member(struct group *group, const struct target_spec *spec, struct target *target)
{
	struct group_member *member = calloc(1, sizeof(*member));
	struct process process;

	if (!member || !buffer_append(&group->members, &member, sizeof(struct group_member *))) {
		free(member);
		target_destroy(target);
		return false;
	}
	*member = (struct group_member){target, spec->selector.text, .pid = target->pid,
					.run = spec->run};
	if (target->pid && !process_read(target->pid, &process))
		member->born_ns = process.born_ns;
	snprintf(member->name, sizeof(member->name), "%s",
		 member->born_ns ? process.name : target->name);
	return true;
}

static bool has_member(const struct group *group, struct process_id id)
{
	for (size_t i = 0; i < group_count(group); i++)
		if (group_at(group, i)->pid == id.pid && group_at(group, i)->born_ns == id.born_ns)
			return true;
	return false;
}

static bool was_refused(const struct group *group, const struct process *process)
{
	buffer_for_each (struct process_id, id, &group->refused)
		if (process_is(process, *id))
			return true;
	return false;
}

/* As target_reach_pid(). With `takes_any`, a process that has no events of its own will do. */
static int reach(const struct group *group, pid_t pid, bool takes_any, struct target **out)
{
	if (!group->opts.samples_suffice)
		return target_reach_pid(pid, out);

	const int err = group->opts.from_outside ? -ENOENT : target_try_pid(pid, out);
	const bool has_log = err == -ENOENT && attach_is_possible(pid);

	if (err != -ENOENT || !(has_log || takes_any || group->opts.from_outside))
		return err;
	return target_open_sampled(pid, has_log, out) ? TARGET_COMPLAINED : 0;
}

/* NULL if it is not traced, or cannot be watched just now. */
static struct target *open_process(struct group *group, const struct target_spec *spec,
				   const struct process *process)
{
	struct process_id id = process_id_of(process);
	struct target *target = NULL;

	if (was_refused(group, process))
		return NULL;

	int err = group->opening || process->age_ns > ATTACH_AGE_NS
			  ? reach(group, id.pid, spec->takes_any, &target)
			  : target_try_pid(id.pid, &target);
	bool is_other_users = err == -EACCES && spec->selector.kind == SELECT_NAME;

	if (err == TARGET_COMPLAINED)
		buffer_append(&group->refused, &id, sizeof(id));
	if (err && err != -ENOENT && err != -ESRCH && !is_other_users && group->opening) {
		target_explain_pid(id.pid, err);
		group->left_out = true;
	}
	return err ? NULL : target;
}

static int compare_ages(const void *a, const void *b)
{
	const struct process *x = *(struct process *const *)a, *y = *(struct process *const *)b;

	return x->born_ns != y->born_ns ? (x->born_ns < y->born_ns ? -1 : 1) : x->pid - y->pid;
}

/*
 * Appends the processes that match, oldest first. A member still matches after its parent has
 * exited. Returns whether one of the spec's members is running.
 */
static bool find_matches(const struct group *group, const struct target_spec *spec,
			 struct process_list *all, struct buffer *matches)
{
	bool *chosen = calloc(all->count + 1, sizeof(*chosen)), has_running = false;

	if (!chosen)
		return false;
	for (size_t i = 0; i < group_count(group); i++) {
		const struct group_member *member = group_at(group, i);
		const struct process *process = process_list_find(all, member->pid);

		if (process && !member->ended && member->text == spec->selector.text)
			has_running = chosen[process - all->items] = true;
	}
	selector_choose(&spec->selector, all, chosen);
	for (size_t i = 0; i < all->count; i++)
		if (chosen[i])
			buffer_append(matches, &(struct process *){&all->items[i]},
				      sizeof(struct process *));
	free(chosen);
	buffer_sort(matches, sizeof(struct process *), compare_ages);
	return has_running;
}

/* Fails for a second match, unless we look under a wrapper and it descends from the first. */
static int refuse_second_match(const struct target_spec *spec, const struct process_list *all,
			       pid_t first, const struct process *second)
{
	if (spec->selector.kind == SELECT_NAME)
		return complain("several traced processes are named '%s', such as %d and %d; give "
				"one pid, or add --children to merge them",
				spec->selector.name, first, second->pid);
	for (const struct process *at = second; (at = process_list_find(all, at->parent));)
		if (at->pid == first)
			return STATUS_DONE;
	return complain("process %d is not traced, but several under it are, such as %d and %d; "
			"give one pid, or add --children to merge them",
			spec->selector.root.pid, first, second->pid);
}

static int search(struct group *group, struct target_spec *spec, struct process_list *all,
		  bool retry)
{
	struct buffer matches = {0};
	bool has_running = find_matches(group, spec, all, &matches);
	bool strict = group->opening && !group->opts.patient;
	struct process **processes = BUFFER_ITEMS(&matches, struct process *);
	const struct process *head = process_list_find(all, spec->head.pid);
	int status = STATUS_DONE;
	pid_t first = 0;

	if (!has_running && (spec->single || !head || !process_is(head, spec->head)))
		spec->run++;
	spec->head = matches.size ? process_id_of(processes[0]) : (struct process_id){0};
	for (size_t i = 0; !status && i < BUFFER_COUNT(&matches, struct process *); i++) {
		if (spec->single && (has_running || (first && !strict)))
			break;
		if (has_member(group, process_id_of(processes[i]))) {
			spec->has_any = true;
			first = first ? first : processes[i]->pid;
			continue;
		}

		struct target *target = retry || processes[i]->age_ns < YOUNG_NS
						? open_process(group, spec, processes[i])
						: NULL;

		if (target && spec->single && first) {
			target_destroy(target);
			status = refuse_second_match(spec, all, first, processes[i]);
		} else if (target && add_member(group, spec, target)) {
			spec->has_any = true;
			first = processes[i]->pid;
		}
	}
	buffer_finish(&matches);
	if (strict && !status && first && spec->single && spec->selector.kind == SELECT_PID)
		complain("process %d is not traced; using process %d, which runs under it",
			 spec->selector.root.pid, first);
	return status;
}

static int search_all(struct group *group)
{
	struct process_list all = {0};
	bool retry = clock_now_ns() >= group->retry_ns;
	int status = STATUS_DONE;

	if (retry)
		group->retry_ns = clock_now_ns() + RETRY_NS;
	for (size_t i = 0; !status && i < group->spec_count; i++) {
		if (!group->specs[i].searches)
			continue;

		int err = all.count ? 0 : process_list_all(&all);

		if (err)
			return group->opening ? complain_of_listing(err) : STATUS_FAILED;
		status = search(group, &group->specs[i], &all, retry);
	}
	free(all.items);
	return status;
}

void group_refresh(struct group *group)
{
	for (size_t i = 0; i < group_count(group); i++) {
		struct group_member *member = group_at(group, i);

		if (member->pid && !member->ended)
			member->ended =
				process_state((struct process_id){member->pid, member->born_ns}) ==
				-ESRCH;
	}
	search_all(group);
}

/* Opens a TARGET now, or marks it for searching. An untraced pid means its descendants. */
static int open_spec(struct group *group, struct target_spec *spec, const char *text)
{
	struct selector *selector = &spec->selector;
	struct target *target = NULL;
	int status =
		selector_init(selector, text, group->opts.children || probe_options()->children);

	if (status)
		return status;
	for (const struct target_spec *earlier = group->specs; earlier < spec; earlier++)
		if (!strcmp(earlier->selector.text, text))
			return STATUS_DONE;
	if (selector->kind == SELECT_NOTHING) {
		status = target_open(text, &target);
	} else if (probes_are_wanted()) {
		status = target_open_probed(selector, &target);
	} else if (selector->kind == SELECT_PID && !selector->descendants) {
		if (has_member(group, selector->root))
			return STATUS_DONE;

		int err = reach(group, selector->root.pid, false, &target);

		if (err && err != -ENOENT &&
		    !(err == -ESRCH && group->opts.single && group->opts.patient))
			return target_explain_pid(selector->root.pid, err);
		selector->descendants = err;
	}
	if (status)
		return status;
	if (target)
		return add_member(group, spec, target) ? STATUS_DONE : complain("out of memory");
	spec->searches = true;
	spec->single = group->opts.single && !group->opts.children && selector->kind != SELECT_UNIT;
	return STATUS_DONE;
}

/* Samples from outside what a TARGET names, as none of that is traced. */
static int open_untraced(struct group *group, struct target_spec *spec)
{
	struct target *target;

	spec->takes_any = true;
	group->retry_ns = 0;
	if (!spec->single || spec->selector.kind != SELECT_PID)
		return search_all(group);
	spec->searches = false;
	return target_open_sampled(spec->selector.root.pid, false, &target)
		       ?: (add_member(group, spec, target) ? STATUS_DONE
							   : complain("out of memory"));
}

int group_open(char *const *texts, size_t count, const struct group_opts *opts, struct group **out)
{
	struct group *group = calloc(1, sizeof(*group) + count * sizeof(*group->specs));
	int status = STATUS_DONE;

	if (!group)
		return complain("out of memory");
	*group = (struct group){.opts = *opts, .opening = true, .spec_count = count};
	for (size_t i = 0; !status && i < count; i++)
		status = open_spec(group, &group->specs[i], texts[i]);
	if (!status)
		status = search_all(group);
	for (size_t i = 0; !status && opts->samples_suffice && i < count; i++)
		if (group->specs[i].searches && !group->specs[i].has_any && !group->left_out)
			status = open_untraced(group, &group->specs[i]);
	for (size_t i = 0; !status && !opts->patient && i < count; i++)
		if (group->specs[i].searches && !group->specs[i].has_any)
			status = group->left_out ? STATUS_FAILED
						 : selector_complain(&group->specs[i].selector);
	group->opening = false;
	if (status)
		group_destroy(group);
	else
		*out = group;
	return status;
}

struct target *group_dissolve(struct group *group)
{
	if (group_count(group) != 1 || group_may_grow(group))
		return NULL;

	struct target *target = group_at(group, 0)->target;

	group_at(group, 0)->target = NULL;
	group_destroy(group);
	return target;
}
